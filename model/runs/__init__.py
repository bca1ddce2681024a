"""Executing experiments, and reading the recorded runs."""
