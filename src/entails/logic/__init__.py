"""Rules: parse, ground, measure, repair. Knows nothing of models or PyTorch."""
