"""Calculations that need no forward pass: a model's size and cost, and a comparison of position encodings."""
