from dataclasses import replace

import numpy as np
import pytest

from streamglass.model.analysis import nearest_rows
from tests.support.random_models import build_random_model, build_small_config


def test_neighbors_are_sorted_by_angle_and_planar_embeddings_project_losslessly():
    model, expected_ids = build_random_model(build_small_config()), [5, 4, 6, 3, 7]
    angles, embeddings = 0.1 * np.arange(13) ** 1.2, np.zeros((13, 8), np.float32)
    embeddings[:, :2] = np.stack([np.cos(angles), np.sin(angles)], axis=-1) * np.arange(13, 0, -1)[:, None]
    report = nearest_rows(replace(model, weights=model.weights | {"embed.token": embeddings}), 5, 4)
    neighbors = report["neighbours"]
    assert [neighbor["id"] for neighbor in neighbors] == expected_ids
    angle_differences = np.abs(angles[expected_ids] - angles[5])
    assert [neighbor["similarity"] for neighbor in neighbors] == pytest.approx(np.cos(angle_differences), abs=1e-6)
    points = np.array([(neighbor["x"], neighbor["y"]) for neighbor in neighbors])
    assert np.linalg.norm(points - points[0], axis=1) == pytest.approx(2 * np.sin(angle_differences / 2), abs=1e-6)
    assert report["kept"] == pytest.approx(1, abs=1e-6)
