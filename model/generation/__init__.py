"""Autoregressive decoding and sampling."""

from .decoding import generate

__all__ = ["generate"]
