"""A token's nearest neighbors in the embedding matrix, by cosine similarity."""

from typing import TypedDict

import numpy as np

from ..errors import check_index
from ..experiments.model_data import ModelData
from ..kernels.arrays import compute_l2_norms, find_top_indices
from ..tokenization.vocabulary import Token

DEFAULT_NEIGHBOR_COUNT = 16


class NeighborToken(Token):
    similarity: float
    x: float
    y: float


class NeighborReport(TypedDict):
    neighbours: list[NeighborToken]
    kept: float  # the fraction of the variance that `x` and `y` explain


def nearest_rows(model: ModelData, token: int, count: int = DEFAULT_NEIGHBOR_COUNT) -> NeighborReport:
    """Return the token with id `token`, then its `count` nearest neighbors.

    `x` and `y` are the first two principal components of their normalized embeddings.
    """
    model.config.check_has_vocabulary()
    check_index("token", token, model.config.vocabulary)
    embeddings = model.weights["embed.token"]
    norms = np.maximum(compute_l2_norms(embeddings), 1e-30)
    similarities = embeddings @ (embeddings[token] / norms[token]) / norms
    neighbor_ids = [token_id for token_id in find_top_indices(similarities, count + 1) if token_id != token]
    ids = [token, *neighbor_ids[:count]]

    directions = (embeddings[ids] / norms[ids, None]).astype(np.float64)
    left_vectors, singular_values, _ = np.linalg.svd(directions - directions.mean(axis=0), full_matrices=False)
    points = np.zeros((len(ids), 2))
    points[:, : len(singular_values)] = (left_vectors * singular_values)[:, :2]
    points *= np.where(points[0] > 0, -1, 1)  # a component's sign is arbitrary, and a share link must be reproducible
    return {
        "neighbours": [
            {**model.vocabulary.label_token(token_id), "similarity": float(similarities[token_id]), "x": x, "y": y}
            for token_id, (x, y) in zip(ids, points.tolist(), strict=True)
        ],
        "kept": float((singular_values[:2] ** 2).sum() / max((singular_values**2).sum(), 1e-30)),
    }
