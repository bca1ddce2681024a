"""Each vector-Jacobian product (VJP) is compared with finite differences in float64."""

import numpy as np
import pytest

from streamglass.model.kernels import ops
from streamglass.model.kernels.gradients import compute_weight_gradients
from tests.support.finite_differences import check_gradients

IDS = np.array([[4, 0, 4], [1, 4, 2]])  # index 4 occurs three times, and index 3 never
ANGLES = np.random.default_rng(0).normal(size=(3, 2))
X_SHAPE = {"x": (2, 3, 4)}

# Each value is a function, and the shapes of its arguments.
VJP_CASES = {
    "gather": (lambda matrix: ops.gather_rows(matrix, IDS), {"matrix": (5, 4)}),
    "replace rows": (lambda x: ops.replace_elements(x, np.s_[:, [0, 2]], np.arange(4.0)), X_SHAPE),
    "replace all elements": (lambda x: ops.replace_elements(x, (...,), 2.0), X_SHAPE),
    "prepend row": (ops.prepend_row, X_SHAPE | {"row": (1, 4)}),
    "linear": (ops.apply_linear, X_SHAPE | {"weight": (4, 5)}),
    "linear with bias": (ops.apply_linear, X_SHAPE | {"weight": (4, 5), "bias": (5,)}),
    "linear with transposed weight": (lambda x, weight: ops.apply_linear(x, weight.T), X_SHAPE | {"weight": (5, 4)}),
    "LayerNorm": (
        lambda x, gain, bias: ops.normalize_rows(x, gain, bias, 1e-2, True),
        X_SHAPE | {"gain": (4,), "bias": (4,)},
    ),
    "RMSNorm": (lambda x, gain: ops.normalize_rows(x, gain, None, 1e-2, False), X_SHAPE | {"gain": (4,)}),
    "norm with constant weights": (lambda x: ops.normalize_rows(x, np.arange(4.0), np.ones(4), 1e-2, True), X_SHAPE),
    "softmax": (ops.compute_softmax, X_SHAPE),
    "masked softmax": (lambda x: ops.compute_softmax(x, np.tri(3, 4, dtype=bool)), X_SHAPE),
    "rotation": (lambda x: ops.rotate_pairs(x, np.cos(ANGLES), np.sin(ANGLES)), X_SHAPE),
    "cross-entropy": (lambda x: ops.compute_cross_entropy(x, IDS), {"x": (2, 3, 5)}),
    **{
        activation: (lambda x, activation=activation: ops.apply_activation(3 * x, activation), X_SHAPE)
        for activation in ("relu", "gelu", "gelu_tanh", "silu")
    },
    "activation across chunks": (lambda x: ops.apply_activation(x.T, "silu"), {"x": (3, ops.CHUNK_SIZE // 2)}),
}


@pytest.mark.parametrize("case", VJP_CASES)
def test_vjp_matches_finite_differences(case):
    operation, shapes = VJP_CASES[case]
    rng = np.random.default_rng(1)
    arguments = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    cotangent = rng.normal(size=operation(*arguments.values()).shape)
    check_gradients(lambda values: (operation(*values.values()) * cotangent).sum(), arguments)


def test_weight_gradients_accumulate_over_uses_and_omit_unused_weights():
    def compute_loss(weights):
        return (weights["used"] * weights["used"] + 3 * weights["used"]).sum()

    loss, gradients = compute_weight_gradients(compute_loss, {"used": np.array([1.0, 2.0]), "unused": np.ones(2)})
    assert loss == 14
    assert {name: gradient.tolist() for name, gradient in gradients.items()} == {"used": [5, 7]}
