"""The array operations of the forward pass.

Each docstring gives the formula. The body computes it in few passes over memory, and mutates only arrays that it
allocated. The derivative of each `@primitive` is in `gradients.py`.
"""

from typing import Literal

import numpy as np
from autograd.extend import primitive

from .arrays import Array, ArrayIndex
from .blas import product_handler
from .preemption import allow_preemption

Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "tanh"]

MAX_FLOAT32_SUM_LENGTH = 1024
CHUNK_SIZE = 1 << 15  # elements per chunk, so that a sequence of in-place operations stays in the CPU cache

# GELU and SiLU both have the form x · gate(x), with gate(x) = (1 + tanh(x · P(x²))) / 2.
# These are P's coefficients in ascending order. NumPy has no erf, so "gelu" is a fit to the exact GELU, within 1e-7.
GATE_POLYNOMIALS: dict[Activation, tuple[float, ...]] = {
    "silu": (0.5,),
    "gelu_tanh": (0.7978845608028654, 0.7978845608028654 * 0.044715),
    "gelu": (
        0.7978844927,
        0.03633391133,
        -3.295475411e-05,
        -5.527794336e-05,
        3.973113431e-06,
        -1.33646882e-07,
        1.809363596e-09,
    ),
}


@primitive
def gather_rows(matrix: Array, indices: Array) -> Array:
    """matrix[indices]"""
    return matrix[indices]


@primitive
def gather_windows(x: Array, size: int, stride: int) -> Array:
    """y[t, c · size + k] = x[t · stride + k - size // 2, c], or 0 outside `x`: [B, T, C] → [B, T / stride, C · size]"""
    padded = np.pad(x, ((0, 0), (size // 2, size // 2), (0, 0)))
    windows = np.stack([padded[:, offset : offset + x.shape[1] : stride] for offset in range(size)], axis=-1)
    return windows.reshape(*windows.shape[:2], -1)


@primitive
def prepend_row(x: Array, row: Array) -> Array:
    """Insert `row`, [1, d], before the rows of each item of `x`: [B, T, d] → [B, 1 + T, d]"""
    return np.concatenate([np.broadcast_to(row, (len(x), *row.shape)), x], axis=1)


@primitive
def replace_elements(x: Array, index: ArrayIndex, replacement: Array | float) -> Array:
    """A copy of `x` with x[index] = replacement"""
    y = x.copy(order="K")  # BLAS rounding depends on the memory layout, so the other elements' results stay identical
    y[index] = replacement
    return y


@primitive
def apply_linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    """x @ weight + bias"""
    allow_preemption()
    y = product_handler.get()(x.reshape(-1, x.shape[-1]), weight)
    if bias is not None:
        y += bias
    return y.reshape(*x.shape[:-1], weight.shape[1])


def sum_rows(x: Array) -> Array:
    """x.sum(axis=-1, keepdims=True)"""
    if x.shape[-1] <= MAX_FLOAT32_SUM_LENGTH:
        return np.einsum("...d->...", x)[..., None]  # several times faster than `sum`
    # A sequential float32 sum over a whole vocabulary would round its many small probabilities to zero.
    return x.sum(axis=-1, keepdims=True, dtype=np.float64).astype(x.dtype)


def find_row_maxima(x: Array) -> Array:
    """x.max(axis=-1, keepdims=True). With `initial`, NumPy uses a loop that is twice as fast."""
    return x.max(axis=-1, keepdims=True, initial=-np.inf)


def standardize_rows(x: Array, eps: float, subtract_mean: bool) -> tuple[Array, Array]:
    """(x - mean) / std and 1 / std over the last axis. Without `subtract_mean`, std is the root mean square."""
    y = x - sum_rows(x) / x.shape[-1] if subtract_mean else x
    inverse_std = 1 / np.sqrt(np.vecdot(y, y)[..., None] / x.shape[-1] + eps)
    return np.multiply(y, inverse_std, out=y if subtract_mean else None), inverse_std


@primitive
def normalize_rows(x: Array, gain: Array, bias: Array | None, eps: float, subtract_mean: bool) -> Array:
    """(x - mean) / √(variance + eps) · gain + bias, over the last axis"""
    y, _ = standardize_rows(x, eps, subtract_mean)
    y *= gain
    if bias is not None:
        y += bias
    return y


@primitive
def compute_softmax(scores: Array, mask: Array | None = None) -> Array:
    """exp(scores) / Σ exp(scores) over the last axis, with -∞ for the scores where `mask` is false"""
    if mask is None:
        y = scores - find_row_maxima(scores)
    else:
        y = scores + np.where(mask, np.float32(0), np.float32(-np.inf))
        y -= find_row_maxima(y)
    np.exp(y, out=y)
    y *= 1 / sum_rows(y)
    return y


@primitive
def compute_sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x))"""
    return np.exp(-np.logaddexp(0, -x))


def compute_gate(x: Array, activation: Activation, out: Array | None = None) -> Array:
    """activation(x) / x, which is between 0 and 1"""
    y = np.empty_like(x) if out is None else out
    if activation == "relu":
        return np.greater(x, 0, out=y)
    if activation == "tanh":
        y[...] = 1  # the limit at 0
        return np.divide(np.tanh(x), x, out=y, where=x != 0)
    *lower_coefficients, leading_coefficient = GATE_POLYNOMIALS[activation]
    with np.errstate(over="ignore"):  # tanh(±∞) is the correct result
        squares = np.square(x, out=None if lower_coefficients[1:] else y) if lower_coefficients else x
        np.multiply(squares, leading_coefficient, out=y)
        for power, coefficient in reversed(list(enumerate(lower_coefficients))):
            y += coefficient
            y *= squares if power else x
    np.tanh(y, out=y)
    y *= 0.5
    y += 0.5
    return y


@primitive
def apply_activation(x: Array, activation: Activation) -> Array:
    """x · gate(x): ReLU, GELU, SiLU or tanh"""
    if activation == "relu":
        return np.maximum(x, 0)
    if activation == "tanh":
        return np.tanh(x)
    y = np.empty_like(x)
    flat_x, flat_y = x.ravel(order="K"), y.ravel(order="K")
    for start in range(0, x.size, CHUNK_SIZE):
        x_chunk = flat_x[start : start + CHUNK_SIZE]
        y_chunk = compute_gate(x_chunk, activation, out=flat_y[start : start + CHUNK_SIZE])
        y_chunk *= x_chunk
    return y


@primitive
def rotate_pairs(x: Array, cos: Array, sin: Array) -> Array:
    """Rotate each of the n pairs (a, b) = (x[i], x[i + n]) by its angle: (a·cos - b·sin, b·cos + a·sin)"""
    if (rotated_width := 2 * cos.shape[-1]) < x.shape[-1]:  # partial RoPE: the other columns are unchanged
        return replace_elements(x, (..., slice(rotated_width)), rotate_pairs(x[..., :rotated_width], cos, sin))
    if x.strides[-2] < x.strides[-1]:  # NumPy is three times faster when all operands have the same memory layout
        cos, sin = np.asfortranarray(cos), np.asfortranarray(sin)
    pairs = x.reshape(*x.shape[:-1], 2, -1)
    y = pairs * cos[:, None]
    y[..., 0, :] -= pairs[..., 1, :] * sin
    y[..., 1, :] += pairs[..., 0, :] * sin
    return y.reshape(x.shape)


@primitive
def compute_cross_entropy(logits: Array, target_ids: Array) -> Array:
    """-ln softmax(logits)[target_id] for each row, in nats"""
    y = logits - find_row_maxima(logits)
    target_logits = np.take_along_axis(y, target_ids[..., None], axis=-1)[..., 0]
    return np.log(sum_rows(np.exp(y, out=y))[..., 0]) - target_logits
