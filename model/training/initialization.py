"""Random initial weights."""

import math

import numpy as np

from ..kernels.arrays import Array
from ..transformer.config import Config
from ..transformer.names import get_part, split_weight_name
from ..transformer.weight_shapes import compute_weight_shapes

OUTPUT_PROJECTION_SCALE = 0.2
EMBEDDING_SCALE = 0.5


def initialize_weights(config: Config, rng: np.random.Generator, scale: float = 1.0) -> dict[str, Array]:
    """Return weights with which each sublayer's output is small and the predictions are nearly uniform.

    `scale` multiplies the projection matrices. Updates dominate smaller matrices sooner, which suits a short run.
    """
    weights = {}
    for name, shape in compute_weight_shapes(config).items():
        module_name, parameter = split_weight_name(name)
        if len(shape) == 1:
            weight = np.full(shape, float(parameter == "gain"))
        elif parameter == "weight":
            matrix_scale = OUTPUT_PROJECTION_SCALE * scale if get_part(module_name) in ("out", "down") else scale
            weight = rng.normal(size=shape) * matrix_scale / math.sqrt(shape[0])
        else:
            weight = rng.normal(size=shape) * EMBEDDING_SCALE / math.sqrt(config.width)
        weights[name] = weight.astype(np.float32)
    return weights
