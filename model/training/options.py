"""The options of a training run, and the model config that they determine."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from ..experiments.schemas import StrictModel
from ..transformer.config import Config, PositionEncodingName

ModelSizeName = Literal["small", "medium", "large"]

MAX_TRAINING_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class ModelDimensions:
    """The fields are JSON keys."""

    blocks: int
    width: int
    heads: int = 4


MODEL_SIZES: dict[ModelSizeName, ModelDimensions] = {
    "small": ModelDimensions(blocks=1, width=64),
    "medium": ModelDimensions(blocks=2, width=96),
    "large": ModelDimensions(blocks=4, width=128),
}


class TrainingOptions(StrictModel):
    size: ModelSizeName = Field(
        "medium", description="1 block of width 64, 2 of width 96, or 4 of width 128. Each block has four heads."
    )
    positions: PositionEncodingName = Field("rope", description="The position encoding.")
    context: int = Field(64, ge=32, le=256, description="The context length, in characters.")
    seconds: float = Field(
        120, gt=0, le=MAX_TRAINING_SECONDS, description="The limit on compute time. Time in the queue is excluded."
    )
    steps: int | None = Field(None, ge=1, description="The limit on optimizer steps. `seconds` still applies.")
    seed: int = Field(0, ge=0, lt=2**32, description="Determines the initial weights and the order of the examples.")

    def build_config(self, vocabulary_size: int) -> Config:
        dimensions = MODEL_SIZES[self.size]
        return Config(
            vocabulary=vocabulary_size,
            width=dimensions.width,
            heads=dimensions.heads,
            kv_heads=dimensions.heads,
            head_width=dimensions.width // dimensions.heads,
            ffn_width=3 * dimensions.width,
            max_tokens=self.context,
            decoder_blocks=dimensions.blocks,
            norm="rms",
            positions=self.positions,
            rope_base=100,  # with the default of 10,000, most pairs would barely rotate within so short a context
            out_bias=False,
            activation="relu",
            ffn_bias=False,
        )
