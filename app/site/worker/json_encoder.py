"""The part of orjson that `core/serialization.py` calls, built on pydantic-core."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pydantic_core

OPT_SERIALIZE_NUMPY = 1
OPT_APPEND_NEWLINE = 2


def dumps(value: Any, default: Callable[[Any], Any], option: int) -> bytes:
    def convert_value(item: Any) -> Any:
        if not isinstance(item, np.generic) and not (isinstance(item, np.ndarray) and item.ndim):
            return default(item)
        # NumPy formats a float32 as its shortest exact decimal, and the float64 with that value prints the same.
        return (item.astype("S32").astype(np.float64) if item.dtype == np.float32 else item).tolist()

    content = pydantic_core.to_json(value, inf_nan_mode="null", fallback=convert_value)
    return content + b"\n" if option & OPT_APPEND_NEWLINE else content
