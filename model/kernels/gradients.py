"""Vector-Jacobian products (VJPs) of the primitives in `ops.py`. With them, `autograd` differentiates the forward pass.

Each `_make_*_vjp` takes a primitive's result and arguments, and returns a function from `g`, the gradient of the
result, to the gradient of one argument.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from autograd import value_and_grad
from autograd.extend import defvjp, defvjp_argnums, primitive

from . import ops
from .arrays import Array, ArrayIndex, Weights

__all__ = ["ArrayWatcher", "compute_watched_gradients", "compute_weight_gradients", "value_and_grad"]

type Vjp = Callable[[Array], Array]
type ArrayWatcher = Callable[[str, Array], Array]


def compute_watched_gradients(function: Callable[[ArrayWatcher], Array]) -> tuple[float, dict[str, Array]]:
    """Return the scalar `function(watch_array)`, and its gradient at each array that it watches and then reads.

    `watch_array(name, array)` returns `array`, which may be an input or an intermediate result.
    `autograd` can differentiate with respect to a dictionary, but then traverses all of it on every lookup.
    This differentiates with respect to one scalar that all arrays are attached to, and records each gradient there.
    """
    gradients: dict[str, Array] = {}

    def call_traced(anchor: float) -> Array:
        return function(lambda name, array: _attach_array(anchor, array, name, gradients))

    value, _ = value_and_grad(call_traced)(0.0)
    return float(value), gradients


def compute_weight_gradients(function: Callable[[Weights], Array], weights: Weights) -> tuple[float, dict[str, Array]]:
    """Return `function(weights)` and its gradient with respect to each weight that it reads."""
    return compute_watched_gradients(
        lambda watch_array: function({name: watch_array(name, weight) for name, weight in weights.items()})
    )


@primitive
def _attach_array(anchor: float, array: Array, name: str, gradients: dict[str, Array]) -> Array:
    return array


def _make_anchor_vjp(
    _: Array, anchor: float, array: Array, name: str, gradients: dict[str, Array]
) -> Callable[[Array], float]:
    def record_gradient(g: Array) -> float:
        gradients[name] = g
        return 0.0

    return record_gradient


def _flatten_rows(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1])


def _compute_row_dots(a: Array, b: Array) -> Array:
    return np.einsum("...d,...d->...", a, b)[..., None]


def _sum_columns(g: Array) -> Array:
    return np.einsum("nd->d", _flatten_rows(g))


def _make_gather_vjp(_: Array, matrix: Array, indices: Array) -> Vjp:
    def compute_vjp(g: Array) -> Array:
        unique_indices, inverse_indices = np.unique(indices.ravel(), return_inverse=True)
        one_hot = np.arange(len(unique_indices))[:, None] == inverse_indices
        gradient = np.zeros_like(matrix)
        gradient[unique_indices] = one_hot.astype(g.dtype) @ _flatten_rows(g)
        return gradient

    return compute_vjp


def _make_windows_vjp(_: Array, x: Array, size: int, stride: int) -> Vjp:
    def compute_vjp(g: Array) -> Array:
        batch_size, row_count, column_count = x.shape
        gradient = np.zeros((batch_size, row_count + size - 1, column_count), g.dtype)
        for offset in range(size):
            gradient[:, offset : offset + row_count : stride] += g[..., offset::size]
        return gradient[:, size // 2 : size // 2 + row_count]

    return compute_vjp


def _make_replace_vjp(_: Array, x: Array, index: ArrayIndex, replacement: Array | float) -> Vjp:
    return lambda g: ops.replace_elements(g, index, 0)


def _make_linear_input_vjp(_: Array, x: Array, weight: Array, bias: Array | None = None) -> Vjp:
    return lambda g: (_flatten_rows(g) @ weight.T).reshape(x.shape)


def _make_linear_weight_vjp(_: Array, x: Array, weight: Array, bias: Array | None = None) -> Vjp:
    return lambda g: _flatten_rows(x).T @ _flatten_rows(g)


def _make_norm_vjp(
    argument_indices: Sequence[int], _: Array, arguments: tuple[Any, ...], __: Any
) -> Callable[[Array], list[Array]]:
    """One VJP for `x`, `gain` and `bias`, because the first two share most of the computation."""
    x, gain, _bias, eps, subtract_mean = arguments

    def compute_vjp(g: Array) -> list[Array]:
        standardized, inverse_std = ops.standardize_rows(x, eps, subtract_mean)
        gain_gradient = np.einsum("nd,nd->d", _flatten_rows(g), _flatten_rows(standardized))
        # The norm is invariant to the scale and the mean of a row, so those components are projected out.
        x_gradient = g * gain
        standardized *= _compute_row_dots(x_gradient, standardized) / x.shape[-1]
        x_gradient -= standardized
        if subtract_mean:
            x_gradient -= np.einsum("...d->...", x_gradient)[..., None] / x.shape[-1]
        x_gradient *= inverse_std
        return [_sum_columns(g) if index == 2 else (x_gradient, gain_gradient)[index] for index in argument_indices]

    return compute_vjp


def _make_softmax_vjp(y: Array, scores: Array, mask: Array | None = None) -> Vjp:
    def compute_vjp(g: Array) -> Array:
        """y · (g - Σ g y)"""
        gradient = g - _compute_row_dots(g, y)
        gradient *= y
        return gradient

    return compute_vjp


def _make_activation_vjp(y: Array, x: Array, activation: ops.Activation) -> Vjp:
    def compute_vjp(g: Array) -> Array:
        if activation == "relu":
            return g * (x > 0)
        if activation == "tanh":
            return g * (1 - y * y)
        gradient = np.empty(x.shape, x.dtype)
        flat_x, flat_g, flat_gradient = x.ravel(), g.ravel(), gradient.ravel()
        for start in range(0, x.size, ops.CHUNK_SIZE):
            chunk = slice(start, start + ops.CHUNK_SIZE)
            np.multiply(flat_g[chunk], _differentiate_activation(flat_x[chunk], activation), out=flat_gradient[chunk])
        return gradient

    return compute_vjp


def _differentiate_activation(x: Array, activation: ops.Activation) -> Array:
    """(x · gate)' = gate · (1 + 2 x u' (1 - gate)), because gate = (1 + tanh u) / 2 with u = x · P(x²)"""
    *lower_coefficients, leading_coefficient = (
        2 * (2 * power + 1) * coefficient for power, coefficient in enumerate(ops.GATE_POLYNOMIALS[activation])
    )
    derivative = np.full_like(x, leading_coefficient)
    if lower_coefficients:
        squares = np.minimum(x * x, 100)
        for coefficient in reversed(lower_coefficients):
            derivative *= squares
            derivative += coefficient
    gate = ops.compute_gate(x, activation)
    derivative *= x
    derivative *= 1 - gate
    derivative += 1
    derivative *= gate
    return derivative


def _make_rotation_vjp(_: Array, x: Array, cos: Array, sin: Array) -> Vjp:
    return lambda g: ops.rotate_pairs(g, cos, -sin)


def _make_cross_entropy_vjp(_: Array, logits: Array, target_ids: Array) -> Vjp:
    def compute_vjp(g: Array) -> Array:
        """g · (softmax(logits) - one_hot(target_id))"""
        gradient = ops.compute_softmax(_flatten_rows(logits))
        gradient[np.arange(target_ids.size), target_ids.ravel()] -= 1
        gradient *= g.reshape(-1, 1)
        return gradient.reshape(logits.shape)

    return compute_vjp


defvjp(_attach_array, _make_anchor_vjp, lambda *_: lambda g: g)
defvjp(ops.gather_rows, _make_gather_vjp)
defvjp(ops.gather_windows, _make_windows_vjp)
defvjp(ops.prepend_row, lambda *_: lambda g: g[:, 1:], lambda *_: lambda g: g[:, :1].sum(axis=0))
defvjp(ops.replace_elements, _make_replace_vjp)
defvjp(ops.apply_linear, _make_linear_input_vjp, _make_linear_weight_vjp, lambda *_: _sum_columns)
defvjp_argnums(ops.normalize_rows, _make_norm_vjp)
defvjp(ops.compute_softmax, _make_softmax_vjp)
defvjp(ops.compute_sigmoid, lambda y, _: lambda g: g * y * (1 - y))
defvjp(ops.apply_activation, _make_activation_vjp)
defvjp(ops.rotate_pairs, _make_rotation_vjp)
defvjp(ops.compute_cross_entropy, _make_cross_entropy_vjp)
