import numpy as np
import pytest

from streamglass.model.training.optimizers import AdamW, orthogonalize_matrix


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_orthogonalization_preserves_singular_vectors_and_equalizes_singular_values(shape):
    u, _, v_transposed = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    singular_matrix = u.T @ orthogonalize_matrix(u * np.geomspace(1, 0.03, 16) @ v_transposed) @ v_transposed.T
    assert np.abs(singular_matrix - np.eye(16)).max() < 0.35
    assert np.abs(singular_matrix - np.diag(singular_matrix.diagonal())).max() < 1e-9


def test_adamw_update_is_sign_of_constant_gradient():
    optimizer = AdamW(np.zeros(3))
    for _ in range(3):
        assert optimizer.compute_update(np.array([5.0, -0.01, 0.0])) == pytest.approx([1, -1, 0], abs=1e-5)
