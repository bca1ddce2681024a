"""The passages of a corpus on which one FFN neuron or attention head is most active."""

from .search import find_top_passages

__all__ = ["find_top_passages"]
