"""Covering patches of a picture: their normalized pixel values become 0, which is the preprocessor's mean color."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..errors import Refusal, build_unsupported_field_error
from ..kernels import ops
from ..kernels.arrays import Array
from ..transformer.config import Config
from ..transformer.input_encoders.image import PIXELS_NAME
from ..transformer.media_settings.image import FIRST_PATCH_POSITION, ImageSettings
from .base import Intervention, PassState


@dataclass(frozen=True, eq=False)
class PatchCover(Intervention):
    patches: Array  # rows of the pixels tensor, which has none for the class token

    def apply(self, value: Array, state: PassState) -> Array:
        return ops.replace_elements(value, (slice(None), self.patches), 0.0)


def build_covers(config: Config, positions: Collection[int]) -> list[PatchCover]:
    """Return one intervention for all `positions`, or none if there are none."""
    if not positions:
        return []
    if not isinstance(config.media, ImageSettings):
        raise build_unsupported_field_error("covered")
    for position in positions:
        if not FIRST_PATCH_POSITION <= position < config.media.position_count:
            raise Refusal(
                "no_patch",
                "Position {position} is not a patch. Cover positions from {first} to {last}.",
                position=position,
                first=FIRST_PATCH_POSITION,
                last=config.media.position_count - 1,
            )
    return [PatchCover(PIXELS_NAME, np.unique(list(positions)) - FIRST_PATCH_POSITION)]
