"""Judges and the runtimes behind them."""
