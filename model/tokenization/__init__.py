"""Conversion between text and token ids. No other package uses the `tokenizers` library."""
