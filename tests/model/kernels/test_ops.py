"""Each operation is compared with its formula in float64, in every memory layout."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from streamglass.model.kernels import ops
from tests.support.arrays import MEMORY_LAYOUTS, assert_float32_close

ACTIVATION_FORMULAS = {
    "relu": lambda x: max(x, 0.0),
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "silu": lambda x: x / (1 + math.exp(min(-x, 700))),
}


def compute_reference_softmax(scores):
    exponentials = np.exp(scores.astype(float))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def compute_reference_activation(x, activation):
    return np.vectorize(ACTIVATION_FORMULAS[activation])(x.astype(float))


def test_gather_rows_returns_indexed_rows(array_factory):
    matrix = array_factory(5, 3)
    assert_array_equal(ops.gather_rows(matrix, np.array([[4, 0, 4]])), [[matrix[4], matrix[0], matrix[4]]])


def test_replace_elements_replaces_only_indexed_elements(array_factory):
    x, replacement = array_factory(2, 3, 4), array_factory(4).astype(float)
    expected = np.where([[False], [True], [False]], replacement, x)
    assert_float32_close(ops.replace_elements(x, np.s_[:, 1], replacement), expected)
    assert_float32_close(ops.replace_elements(x, (...,), 0.0), np.zeros(x.shape))


@pytest.mark.parametrize("batch_shape", [(), (1,), (1, 1), (2, 7), (3, 100)])
@pytest.mark.parametrize("has_bias", [True, False])
def test_apply_linear_matches_product_plus_bias(array_factory, batch_shape, has_bias):
    x, weight, bias = array_factory(*batch_shape, 24), array_factory(24, 10), array_factory(10)
    expected = x.astype(float) @ weight + has_bias * bias
    assert_float32_close(ops.apply_linear(x, weight, bias if has_bias else None), expected)


@pytest.mark.parametrize("width", [8, 768, 2048])
def test_normalize_rows_matches_layer_norm(array_factory, width):
    x, gain, bias = array_factory(2, 5, width, std=30), array_factory(width), array_factory(width)
    centered = x - x.astype(float).mean(axis=-1, keepdims=True)
    expected = centered / np.sqrt(centered.var(axis=-1, keepdims=True) + 0.5) * gain + bias
    assert_float32_close(ops.normalize_rows(x, gain, bias, 0.5, True), expected)


def test_normalize_rows_without_mean_subtraction_matches_rms_norm(array_factory):
    x, gain = array_factory(2, 5, 16), array_factory(16)
    expected = x / np.sqrt((x.astype(float) ** 2).mean(axis=-1, keepdims=True) + 0.5) * gain
    assert_float32_close(ops.normalize_rows(x, gain, None, 0.5, False), expected)


@pytest.mark.parametrize("width", [1, 9, 50257])
@pytest.mark.parametrize("std", [1, 100])
def test_softmax_matches_formula_even_if_float32_exp_overflows(array_factory, width, std):
    scores = array_factory(3, width, std=std)
    assert_float32_close(ops.compute_softmax(scores), compute_reference_softmax(scores))


@pytest.mark.parametrize("layout", MEMORY_LAYOUTS)
def test_softmax_denominator_includes_many_small_terms(layout):
    scores = np.full((3, 50257), -17, np.float32)
    scores[:, 0] = 0
    assert_float32_close(ops.compute_softmax(MEMORY_LAYOUTS[layout](scores)), compute_reference_softmax(scores))


def test_softmax_is_exactly_zero_at_masked_scores(array_factory):
    scores, mask = array_factory(2, 3, 6, 6, std=50), np.tri(6, dtype=bool)
    pattern = ops.compute_softmax(scores, mask)
    assert_float32_close(pattern, compute_reference_softmax(np.where(mask, scores, -np.inf)))
    assert not pattern[..., ~mask].any()


@pytest.mark.parametrize("activation", ACTIVATION_FORMULAS)
def test_activation_matches_formula_across_chunks(array_factory, activation):
    x = array_factory(2, 3, ops.CHUNK_SIZE // 5, std=3)
    assert_float32_close(ops.apply_activation(x, activation), compute_reference_activation(x, activation))


@pytest.mark.parametrize("activation", ACTIVATION_FORMULAS)
def test_activation_error_is_within_float32_rounding_over_its_domain(activation):
    x = np.concatenate([np.linspace(-20, 20, 20001), [-1e15, -1e4, 1e4, 1e15]]).astype(np.float32)
    expected = compute_reference_activation(x, activation)
    assert_allclose(ops.apply_activation(x, activation), expected, rtol=3e-7, atol=1e-6)


def test_rotate_pairs_matches_complex_multiplication(array_factory):
    x, angles = array_factory(2, 3, 5, 8), array_factory(5, 4)
    rotated = (x[..., :4] + 1j * x[..., 4:]) * np.exp(1j * angles.astype(float))
    expected = np.concatenate([rotated.real, rotated.imag], -1)
    assert_float32_close(ops.rotate_pairs(x, np.cos(angles), np.sin(angles)), expected)


def test_cross_entropy_is_negative_log_probability_of_target(array_factory):
    logits, target_ids = array_factory(3, 11, std=20), np.array([10, 0, 4])
    expected = -np.log(compute_reference_softmax(logits)[[0, 1, 2], target_ids])
    assert_float32_close(ops.compute_cross_entropy(logits, target_ids), expected)
