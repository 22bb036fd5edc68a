"""Stored statements with their vectors, and search over them."""
