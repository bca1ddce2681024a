"""The vectors of the residual stream figure: one image of the stream after each stage."""

from typing import TypedDict

import numpy as np

from ..errors import check_finite
from ..kernels.arrays import Array, compute_l2_norms
from ..kernels.pooling import compute_stride, pool_extremes
from ..runs.run import Run
from ..transformer.names import get_stack
from .matrix_images import MatrixImage, compute_robust_limit, encode_image

MAX_SHARED_NORM_RATIO = 25  # if the stream's norm varies by a larger factor, one scale would leave most images blank


class StreamImages(TypedDict):
    images: dict[str, MatrixImage]  # by embedding, sublayer and `{stack}.out`, in the order of the pass
    shared_limit: float | None  # the `limit` of every image, or None if each has its own


def render_stream_images(run: Run, baseline: Run | None = None) -> StreamImages:
    """Return images with one row per token, or per row of a layout. With `baseline`, they show the change from it."""
    config = run.config
    tensor_names: dict[str, str] = {}
    for stack in config.stacks:
        tensor_names |= {name: f"{name}.stream" for name in config.list_stream_stages(stack)}
        tensor_names[f"{stack}.out"] = f"{stack}.out"
    strides = 1, compute_stride(config.width, _choose_column_count(len(config.sublayers)))
    pixels = {}
    for name, tensor in tensor_names.items():
        values = run[tensor] - baseline[tensor] if baseline else run[tensor]
        if layout := run.layouts.get(get_stack(name)):
            values = _pool_rows(values, layout["row_starts"])
        pixels[name] = check_finite(pool_extremes(values, *strides), tensor)
    limits = {name: compute_robust_limit(values) for name, values in pixels.items()}
    shared_limit = (max(limits.values()) or 1.0) if baseline or _has_comparable_norms(run) else None
    images = {
        name: encode_image(values, (len(values), config.width), strides, shared_limit or limits[name] or 1.0)
        for name, values in pixels.items()
    }
    return {"images": images, "shared_limit": shared_limit}


def _pool_rows(values: Array, row_starts: list[int]) -> Array:
    """Return the value of largest magnitude in each column of each group of rows."""
    groups = np.split(values, row_starts[1:])
    minima, maxima = (
        np.array([group.min(axis=0) for group in groups]),
        np.array([group.max(axis=0) for group in groups]),
    )
    return np.where(maxima >= -minima, maxima, minima)


def _choose_column_count(sublayer_count: int) -> int:
    """Return about the width in pixels that a vector gets on a laptop. The page pools further where it gets less."""
    return 96 if sublayer_count <= 6 else 48 if sublayer_count <= 12 else 24


def _has_comparable_norms(run: Run) -> bool:
    """Compare the last token's streams, after every stage. A pooled row has outliers that would leave others blank."""
    if run.layouts:
        return False
    names = [name for stack in run.config.stacks for name in run.config.list_stream_stages(stack)]
    norms = [compute_l2_norms(run[f"{name}.stream"][-1]) for name in names]
    return bool(max(norms) <= MAX_SHARED_NORM_RATIO * min(norms))
