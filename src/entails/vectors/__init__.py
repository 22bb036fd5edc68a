"""The five scores of entailment vectors, and their search: arithmetic only."""
