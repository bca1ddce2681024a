"""Array type aliases and utilities."""

from collections.abc import Mapping
from types import EllipsisType
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema

type Array = NDArray[Any]
type Weights = Mapping[str, Array]
type ArrayIndex = tuple[int | slice | list[int] | EllipsisType, ...]

# Arrays in an API response. The OpenAPI schema describes each as the list that it is serialized to.
type JsonVector = Annotated[Array, GetPydanticSchema(lambda _, handler: handler(list[float]))]
type JsonMatrix = Annotated[Array, GetPydanticSchema(lambda _, handler: handler(list[list[float]]))]
type JsonMask = Annotated[Array, GetPydanticSchema(lambda _, handler: handler(list[bool]))]
type JsonArray = Annotated[Array, GetPydanticSchema(lambda _, handler: handler(list[Any]))]  # of any rank


def freeze_array(array: Array) -> Array:
    """Return a read-only view of `array`, which concurrent requests can share."""
    view = array.view()
    view.setflags(write=False)
    return view


def compute_l2_norms(vectors: Array) -> Array:
    """Return the Euclidean norm over the last axis: [..., d] → [...]."""
    return np.sqrt(np.einsum("...d,...d->...", vectors, vectors))


def find_top_indices(values: Array, count: int) -> list[int]:
    """Return the indices of the `count` largest of `values`, in descending order of value."""
    count = min(count, len(values))
    indices = np.sort(np.argpartition(values, -count)[-count:])
    return indices[np.argsort(-values[indices], kind="stable")].tolist()
