"""The published evaluation suites, run on a folder of the user's own copies of their data."""
