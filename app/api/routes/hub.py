"""Looking up and removing a model of the Hugging Face hub. Only the operator may, and `downloads.py` downloads it."""

from functools import partial
from typing import TYPE_CHECKING, TypedDict

from fastapi import APIRouter, Request
from pydantic import Field

from streamglass.model.experiments.schemas import StrictModel
from streamglass.model.registry.hub.names import HubName, parse_hub_name
from streamglass.model.registry.memory import check_server_memory
from streamglass.model.transformer.config import Family

from ...core.errors import ForbiddenError
from ...http.access import check_feature_enabled, check_same_origin
from ...http.dependencies import ContextDependency
from ...services.context import RequestContext

if TYPE_CHECKING:
    from streamglass.model.registry.hub.records import HubModel

router = APIRouter(prefix="/api", tags=["Models"])


class LookupRequest(StrictModel):
    name: str = Field(
        max_length=1000,
        description="`owner/name`, `owner/name@revision`, or the URL of the model's page.",
        examples=["FacebookAI/roberta-base"],
    )


class LookupResponse(TypedDict):
    id: str  # `owner/name@commit`
    title: str
    family: Family
    parameters: int
    download_bytes: int


@router.post("/hub/lookup")
def look_up_model(body: LookupRequest, request: Request, context: ContextDependency) -> LookupResponse:
    """Resolve a Hugging Face model's name to a commit, and check its config and its size. No weight is downloaded."""
    check_hub_access(request, context)
    check_feature_enabled("downloads", context.session, context.services.settings)
    entry = resolve_hub_model(parse_hub_name(body.name), context).catalog_entry
    return {
        "id": entry.id,
        "title": entry.title,
        "family": entry.family,
        "parameters": entry.parameter_count,
        "download_bytes": entry.download_bytes,
    }


def check_hub_access(request: Request, context: RequestContext) -> None:
    """A private server is not enough, because a proxy that adds no header makes any client look local."""
    check_same_origin(request, context.services.settings)
    if not context.session.is_operator:
        raise ForbiddenError(
            "operator_only",
            "Only the operator can add or remove a Hugging Face model. "
            "The operator's token is in the address that Streamglass prints when it starts.",
        )


def resolve_hub_model(name: HubName, context: RequestContext) -> HubModel:
    """This blocks on the network."""
    from streamglass.model.registry.hub.download import resolve_model  # slow to import, and rarely needed

    check_memory = partial(check_server_memory, max_bytes=context.services.model_cache.max_bytes)
    return resolve_model(name, check_memory, should_refresh=True)


def remove_hub_model(model_id: str, request: Request, context: RequestContext) -> None:
    from streamglass.model.registry.hub.records import remove_model

    entry = context.get_entry(model_id)
    check_hub_access(request, context)
    assert entry.hub_model
    remove_model(entry.hub_model)
    context.services.models.evict_entry(entry.id)
