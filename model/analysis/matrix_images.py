"""Tensors and weights as small int8 images, so that one response holds every matrix of a block."""

import base64
from collections.abc import Sequence
from typing import NotRequired, Self, TypedDict

import numpy as np
from pydantic import Field, StrictBool, StrictInt, model_validator

from ..errors import LimitExceededError, Refusal, check_finite, check_row_slice, check_value_count
from ..experiments.schemas import StrictModel
from ..kernels.arrays import Array, JsonMatrix
from ..kernels.pooling import compute_stride, pool_extremes
from ..runs.run import Run
from ..transformer.cost import split_logit_rows
from ..transformer.names import get_part, get_stage_name
from .weights import ArrayKind, get_weight

MAX_IMAGE_COUNT = 512
MAX_PIXEL_COUNT = 4_000_000  # of all images of a request
MAX_EXACT_PIXEL_COUNT = 100_000  # of the images of a request that have `exact`
MAX_ELEMENT_COUNT = 200_000_000  # of all tensors of a request, before pooling
MAX_PIXEL_VALUE = 127
LIMIT_QUANTILE, LIMIT_FACTOR = 0.75, 3  # 3.5 standard deviations of a normal distribution, whatever the outliers are


class ImageSpec(StrictModel):
    """One matrix, and the largest size of its image."""

    kind: ArrayKind
    name: str = Field(description="A name as in `/api/tensor` or `/api/weights`.", examples=["decoder.embed.stream"])
    head: StrictInt | None = Field(None, description="Selects one head. Required for an array with three axes.")
    max_rows: StrictInt = Field(ge=1, description="The image's largest height.")
    max_columns: StrictInt = Field(ge=1, description="The image's largest width.")
    start: StrictInt | None = Field(None, ge=0, description="The first row of a slice.")
    stop: StrictInt | None = Field(None, ge=0, description="The first row after the slice.")
    column_stop: StrictInt | None = Field(None, ge=1, description="The first column that is omitted.")
    difference: StrictBool = Field(False, description="Subtracts the baseline's tensor.")
    group: str | None = Field(None, description="The images of one group share the largest of their limits.")
    limit: float | None = Field(None, ge=1e-30, le=1e30, description="The value of 127. Omitted: from the values.")
    exact: StrictBool = Field(False, description="Adds `values`: the pixels in float32, before quantization.")

    @model_validator(mode="after")
    def check_difference(self) -> Self:
        if self.difference and self.kind == "weight":
            raise Refusal("weight_difference", "A weight has no baseline. Omit “difference”.")
        return self


class MatrixImage(TypedDict):
    shape: list[int]  # of the selected matrix, before pooling
    rows: int
    columns: int
    row_stride: int  # the number of matrix rows per image row
    column_stride: int
    limit: float  # the value of 127; larger magnitudes are clipped
    peak: float  # the largest magnitude of a pixel, before clipping
    data: str  # base64 of int8, in row-major order
    values: NotRequired[JsonMatrix]  # only with `exact`


def render_images(run: Run, baseline: Run, specs: Sequence[ImageSpec]) -> list[MatrixImage]:
    """Return one image per item of `specs`. All are validated before any is computed."""
    shapes = [_get_matrix_shape(run, spec) for spec in specs]
    _check_total_size(specs, shapes)
    # In stage order, each stage is rerun once even if the stage cache cannot hold them all.
    unique_specs = sorted(dict.fromkeys(specs), key=lambda spec: get_stage_name(spec.name))
    pixels = {spec: check_finite(_pool_matrix(run, baseline, spec), spec.name) for spec in unique_specs}
    limits = {spec: spec.limit or _choose_limit(spec, values) for spec, values in pixels.items()}
    group_limits: dict[str | None, float] = {}
    for spec, limit in limits.items():
        group_limits[spec.group] = max(limit, group_limits.get(spec.group, 0))
    limits |= {spec: group_limits[spec.group] for spec in limits if spec.group is not None}
    images = []
    for spec, shape in zip(specs, shapes, strict=True):
        image = encode_image(pixels[spec], shape, _compute_strides(spec, shape), limits[spec] or 1.0)
        if spec.exact:
            image["values"] = pixels[spec]
        images.append(image)
    return images


def _get_matrix_shape(run: Run, spec: ImageSpec) -> tuple[int, ...]:
    if spec.kind == "weight":
        shape = _select_weight(run, spec).shape
    else:
        shape = run.get_shape(spec.name, spec.head, slice(spec.start, spec.stop))
    if len(shape) > 2:
        raise Refusal("needs_head", "{name} has one matrix per head. Specify “head”.", name=spec.name)
    return (*shape[:-1], min(shape[-1], spec.column_stop or shape[-1]))


def _select_weight(run: Run, spec: ImageSpec) -> Array:
    """Return a view of the selected rows. A gain or a bias is one row."""
    weight, rows = np.atleast_2d(get_weight(run.model, spec.name, spec.head)), slice(spec.start, spec.stop)
    check_row_slice(rows, weight.shape[-2])
    return weight[..., rows, :]


def _check_total_size(specs: Sequence[ImageSpec], shapes: Sequence[tuple[int, ...]]) -> None:
    pixel_count = exact_pixel_count = element_count = 0
    for spec, (row_count, column_count) in zip(specs, shapes, strict=True):
        image_pixel_count = min(row_count, spec.max_rows) * min(column_count, spec.max_columns)
        pixel_count += image_pixel_count
        exact_pixel_count += image_pixel_count * spec.exact
        element_count += row_count * column_count * (spec.kind == "tensor") * (1 + spec.difference)
    check_value_count(exact_pixel_count, MAX_EXACT_PIXEL_COUNT)
    if pixel_count > MAX_PIXEL_COUNT or element_count > MAX_ELEMENT_COUNT:
        raise LimitExceededError(
            "images_too_large",
            "The images have {pixels} pixels from {elements} tensor elements, and the limits are {max_pixels} and "
            "{max_elements}. Request fewer images, smaller images or fewer rows.",
            pixels=pixel_count,
            elements=element_count,
            max_pixels=MAX_PIXEL_COUNT,
            max_elements=MAX_ELEMENT_COUNT,
        )


def _pool_matrix(run: Run, baseline: Run, spec: ImageSpec) -> Array:
    """Return the pixels, each of which is one real element of its block.

    For a tensor it is the one of the largest magnitude, which keeps a diagonal or one active neuron visible.
    For a weight it is the first: weights are dense, so the extremes of large blocks would all have one magnitude.
    """
    shape = _get_matrix_shape(run, spec)
    row_stride, column_stride = _compute_strides(spec, shape)
    if spec.kind == "weight":
        return _select_weight(run, spec)[::row_stride, : spec.column_stop : column_stride]
    start, row_count = spec.start or 0, shape[0]
    has_logit_rows = spec.name in ("logits", "probs")
    batches = []
    for batch in split_logit_rows(run.config, row_count) if has_logit_rows else [slice(0, row_count)]:
        # One logit row is cached, but from a product of any shape, whose rounding a difference would show.
        rows = start if row_count == 1 and not spec.difference else slice(start + batch.start, start + batch.stop)
        values = np.atleast_2d(run.tensor(spec.name, spec.head, rows)).astype(np.float32, copy=False)
        if spec.difference:
            values = values - baseline.tensor(spec.name, spec.head, rows)
        batches.append(pool_extremes(values[:, : spec.column_stop], 1, column_stride))
    return pool_extremes(np.concatenate(batches), row_stride, 1)


def _compute_strides(spec: ImageSpec, shape: tuple[int, ...]) -> tuple[int, int]:
    return compute_stride(shape[0], spec.max_rows), compute_stride(shape[1], spec.max_columns)


def _choose_limit(spec: ImageSpec, pixels: Array) -> float:
    if get_part(spec.name) not in ("pattern", "mask", "probs"):
        return compute_robust_limit(pixels)
    return float(np.abs(pixels).max()) if spec.difference else 1.0


def compute_robust_limit(pixels: Array) -> float:
    """Return a limit that a few huge dimensions or one huge token do not determine, or 0 if all `pixels` are 0."""
    magnitudes = np.abs(pixels[pixels != 0])
    if not magnitudes.size:
        return 0.0
    rank = int(LIMIT_QUANTILE * magnitudes.size)
    magnitudes.partition(rank)
    return min(float(magnitudes[rank:].max()), LIMIT_FACTOR * float(magnitudes[rank]))


def encode_image(pixels: Array, shape: tuple[int, ...], strides: tuple[int, int], limit: float) -> MatrixImage:
    """Quantize `pixels`, which are pooled from a matrix of `shape` in blocks of `strides`."""
    quantized = np.rint(pixels.clip(-limit, limit) / limit * MAX_PIXEL_VALUE).astype(np.int8)
    row_stride, column_stride = strides
    return {
        "shape": list(shape),
        "rows": pixels.shape[0],
        "columns": pixels.shape[1],
        "row_stride": row_stride,
        "column_stride": column_stride,
        "limit": limit,
        "peak": float(np.abs(pixels).max()),
        "data": base64.b64encode(quantized.tobytes()).decode(),
    }
