"""Training: the optimization step for any model family, and a trainer of character-level models on one text."""
