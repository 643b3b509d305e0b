"""What the scores mean: which model to use, and what to beware of."""
