"""Seeded generators of the built-in models' training texts. The order of their random draws determines the weights."""
