"""The request and response schemas that several endpoints share."""

import math
from typing import Annotated, TypedDict

from pydantic import Field, StrictInt

from streamglass.model import Experiment
from streamglass.model.errors import check_value_count
from streamglass.model.experiments.schemas import StrictModel
from streamglass.model.kernels.arrays import Array, JsonArray

MAX_RESPONSE_VALUES = 1_000_000

SublayerName = Annotated[str, Field(description="A sublayer's name.", examples=["decoder.0.self_attn"])]


class EmptyRequest(StrictModel):
    """The request of a GET endpoint that has no parameters."""


class ExperimentRequest(StrictModel):
    experiment: Experiment

    def list_experiments(self) -> list[Experiment]:
        """Return the experiments with interventions that the handler runs. They are prepared before it is called."""
        return [self.experiment]

    def count_new_tokens(self) -> int:
        """Return the number of tokens that a job may append to the experiment, for its memory reservation."""
        return 0


class PositionRequest(ExperimentRequest):
    position: StrictInt = Field(description="A token's position, from 0.")


class TensorResponse(TypedDict):
    shape: list[int]
    values: JsonArray


def check_response_size(shape: tuple[int, ...]) -> None:
    check_value_count(math.prod(shape), MAX_RESPONSE_VALUES)


def build_tensor_response(values: Array) -> TensorResponse:
    return {"shape": list(values.shape), "values": values.astype("uint8") if values.dtype == bool else values}
