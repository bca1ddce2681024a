"""The comparison of position encodings, and the size and cost calculator."""

from typing import TypedDict

from pydantic import Field

from streamglass.model.calculators.model_cost import CostOptions, CostReport, build_cost_report
from streamglass.model.calculators.position_comparison import (
    PositionComparison,
    PositionOptions,
    compare_position_encodings,
)
from streamglass.model.calculators.reference_configs import REFERENCE_CONFIGS, REFERENCE_TITLES
from streamglass.model.transformer.weight_shapes import count_parameters

from ...services.context import RequestContext
from ..declaration import EndpointGroup

group = EndpointGroup("Calculators")

LEARNED_POSITIONS_MODEL_ID, LEARNED_POSITIONS_WEIGHT_NAME = "tiny-bert", "encoder.embed.position"


class CostRequest(CostOptions):
    model: str = Field(description="A model's id, downloaded or not, or an id from `designs`.", examples=["paper"])


class ReferenceSize(TypedDict):
    id: str
    title: str
    parameters: int


class CostResponse(CostReport):
    designs: list[ReferenceSize]


@group.declare_endpoint("POST", "/api/positions")
def compare_positions(body: PositionOptions, context: RequestContext) -> PositionComparison:
    """The scores of one query and key under sinusoidal, learned, ALiBi and RoPE position encodings."""
    learned_embeddings = context.get_model(LEARNED_POSITIONS_MODEL_ID).weights[LEARNED_POSITIONS_WEIGHT_NAME]
    return compare_position_encodings(learned_embeddings, body)


@group.declare_endpoint("POST", "/api/cost")
def estimate_cost(body: CostRequest, context: RequestContext) -> CostResponse:
    """The parameter count of an architecture at any size, and the FLOPs of a pass, of generation and of training."""
    registry = context.services.models
    is_shadowed = body.model in REFERENCE_TITLES and body.model in registry.entries  # by a directory of that name
    if body.model in REFERENCE_CONFIGS and not is_shadowed:
        config = REFERENCE_CONFIGS[body.model]
    else:
        config = context.get_model(body.model).config
    return {**build_cost_report(config, body), "designs": _list_reference_sizes(context, body.model)}


def _list_reference_sizes(context: RequestContext, requested_id: str) -> list[ReferenceSize]:
    """Return the reference configs, the built-in and catalog models and `requested_id`, smallest first."""
    sizes: dict[str, ReferenceSize] = {
        config_id: {"id": config_id, "title": title, "parameters": count_parameters(REFERENCE_CONFIGS[config_id])}
        for config_id, title in REFERENCE_TITLES.items()
    }
    entries = [entry for entry in context.services.models.entries.values() if entry.origin in ("built-in", "catalogue")]
    if requested_id not in sizes:
        entries.append(context.get_entry(requested_id))
    for entry in entries:
        card = entry.get_card()
        sizes[entry.id] = {"id": entry.id, "title": card.title, "parameters": card.parameter_count}
    return sorted(sizes.values(), key=lambda size: size["parameters"])
