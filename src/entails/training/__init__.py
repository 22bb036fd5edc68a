"""Rules as losses, and the trainer."""
