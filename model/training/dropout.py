"""Dropout, as a hook on the forward pass."""

import numpy as np

from ..kernels.arrays import Array
from ..transformer.config import Config
from ..transformer.forward import Hook


def create_dropout_hook(config: Config, rate: float, rng: np.random.Generator) -> Hook:
    """Zero the fraction `rate` of each embedding and sublayer output, and scale the rest to preserve the mean."""
    threshold = round(256 * rate)  # one random byte per element, so `rate` is rounded to a multiple of 1/256
    tensor_names = {config.get_embedding(stack).output_name for stack in config.stacks}
    tensor_names |= {f"{sublayer_name}.write" for sublayer_name in config.sublayers}

    def apply_dropout(name: str, value: Array) -> Array:
        if not threshold or name not in tensor_names:
            return value
        is_retained = rng.integers(256, size=value.shape, dtype=np.uint8) >= threshold
        return value * (is_retained * np.float32(256 / (256 - threshold)))

    return apply_dropout
