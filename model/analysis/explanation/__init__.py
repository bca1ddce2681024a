"""The operation that computed one element of a tensor, and the elements that it read: the forward pass, one step back.

`tracing` finds the operation from the stages, `operations` and `positions` compute its terms, and `schemas` types them.
"""

from .tracing import explain

__all__ = ["explain"]
