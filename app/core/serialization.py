"""JSON serialization of results, metadata and errors."""

import json
from typing import Any

import numpy as np
import orjson
import pydantic_core

from streamglass.model import Refusal


def serialize_result(value: Any) -> bytes:
    """Return `value`, which may contain arrays, as one line of JSON. A float32 is its shortest exact decimal."""
    return orjson.dumps(value, default=_convert_array, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


def serialize_metadata(value: Any) -> bytes:
    """Return `value` as JSON. Metadata has no arrays, but may have integers beyond orjson's 64 bits, read from disk."""
    return pydantic_core.to_json(value, inf_nan_mode="null")


def serialize_error(error: Refusal) -> bytes:
    """Return `{detail, code, params}` as ASCII JSON, which can quote an unpaired surrogate from the request."""
    return json.dumps(error.to_body(), default=str).encode()


def _convert_array(value: Any) -> Any:
    """orjson serializes only C-contiguous arrays with at least one axis."""
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value) if value.ndim else value.item()
    raise TypeError(type(value))
