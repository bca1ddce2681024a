"""The server's settings, and its models."""

from dataclasses import asdict
from typing import Annotated, Any, TypedDict, get_type_hints

from pydantic import Field, GetPydanticSchema, StrictInt

from streamglass.model import Config
from streamglass.model.analysis import weights
from streamglass.model.analysis.jobs import Job
from streamglass.model.errors import ErrorBody, Refusal
from streamglass.model.experiments.outputs import format_pair_separator
from streamglass.model.experiments.schemas import StrictModel
from streamglass.model.media.files import list_samples
from streamglass.model.media.readers import MEDIA_READERS
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.registry.memory import BYTES_PER_PARAMETER
from streamglass.model.transformer import weight_shapes
from streamglass.model.transformer.config import Family
from streamglass.model.transformer.output_head import OutputHead
from streamglass.model.transformer.resizing import resize_config

from ...core.packages import get_version
from ...services.context import RequestContext
from ...services.model_cache import ModelLease
from ...services.model_registry import ModelOrigin, RegistryEntry
from ..declaration import EndpointGroup
from ..schemas import EmptyRequest, TensorResponse, build_tensor_response, check_response_size

group = EndpointGroup("Models")

OptionalSize = Annotated[StrictInt | None, Field(ge=1, le=1_000_000)]
# The fields of `Config`. Its own schema would make those with a default optional, but a response has all of them.
ModelConfig = TypedDict("ModelConfig", get_type_hints(Config))  # type: ignore[misc]


class ModelIdRequest(StrictModel):
    id: str


class WeightRequest(StrictModel):
    model: str = Field(description="A model's id.")
    name: str = Field(description="A name from the model's `parts`.", examples=["decoder.0.self_attn.q.weight"])
    head: StrictInt | None = Field(None, description="Selects this head's columns, or its rows of `out.weight`.")


class SizeRequest(StrictModel):
    model: str = Field(description="The id of the model whose architecture is resized.")
    blocks: StrictInt | None = Field(None, ge=1, le=1000, description="The number of blocks in each stack.")
    width: OptionalSize = None
    heads: OptionalSize = None
    ffn_width: OptionalSize = None
    vocabulary: OptionalSize = None


class ServerInfo(TypedDict):
    version: str
    default_model: str
    downloads: bool
    training: bool
    operator: bool
    max_tokens: int
    max_parameters: int  # of a model that fits in `--memory`
    public_url: str | None


class ModelSummary(TypedDict):
    id: str
    family: Family | None
    parameters: int | None
    ready: bool
    origin: ModelOrigin
    title: str
    about: str
    languages: list[str]
    licence: str
    download_bytes: int | None
    problem: ErrorBody | None
    revision: str  # changes when the model's files do


class SampleSummary(TypedDict):
    name: str
    title: str
    credit: str
    license: str


class ModelDetails(ModelSummary):
    config: Annotated[dict[str, Any], GetPydanticSchema(lambda _, handler: handler(ModelConfig))]
    max_tokens: int
    words: list[str]
    words_by_language: dict[str, list[str]]
    phrase: str | None
    closed_vocabulary: bool
    output_head: OutputHead | None
    mask_token: str | None  # only if the model predicts it
    pair_separator: str | None  # an encoder reads two texts with this between them as a pair
    end_tokens: list[int]
    has_chat_template: bool
    samples: list[SampleSummary]  # the values of `media` that need no upload
    max_media_bytes: int | None
    parts: list[weights.WeightGroup]


class LoadProgress(TypedDict):
    done: int  # bytes of float32 weights
    total: int


class LoadResult(TypedDict):
    model: str


class ParameterCount(TypedDict):
    parameters: int


@group.declare_endpoint("GET", "/api/server", is_metadata=True)
def get_server_info(body: EmptyRequest, context: RequestContext) -> ServerInfo:
    """The server's settings, whether this session may download and train, and whether it is the operator."""
    settings = context.services.settings
    return {
        "version": get_version(),
        "default_model": context.services.models.default_model_id,
        "downloads": context.session.can_use_feature("downloads", settings),
        "training": context.session.can_use_feature("training", settings),
        "operator": context.session.is_operator,
        "max_tokens": settings.max_tokens,
        "max_parameters": context.services.model_cache.max_bytes // BYTES_PER_PARAMETER,
        "public_url": settings.public_url,
    }


@group.declare_endpoint("GET", "/api/models", is_metadata=True)
def list_models(body: EmptyRequest, context: RequestContext) -> list[ModelSummary]:
    """Every registered model, downloaded or not, followed by the models that this session has trained."""
    registry, owned_ids = context.services.models, context.services.trained_models.list_owned_ids(context.session)
    entries = registry.entries
    owned_entries = [registry.get_entry(model_id) for model_id in owned_ids if model_id not in entries]
    hub_entries = registry.list_hub_entries(is_operator=context.session.is_operator)
    return [_summarize_entry(entry) for entry in [*entries.values(), *hub_entries, *owned_entries]]


@group.declare_endpoint("GET", "/api/models/{id}")
def describe_model(body: ModelIdRequest, context: RequestContext) -> ModelDetails:
    """One model's config and vocabulary, with the shapes and the parameter count of each group of weights."""
    entry, model = context.get_entry(body.id), context.get_model(body.id)
    card, vocabulary, media = entry.get_card(), model.vocabulary, model.config.media
    mask_id = vocabulary.mask_id if model.config.task == "language_modeling" else None
    return {
        **_summarize_entry(entry),
        "config": asdict(model.config),
        "max_tokens": model.max_tokens,
        "words": list(card.words),
        "words_by_language": dict(card.words_by_language),
        "phrase": context.services.models.find_training_prompt(entry),
        "closed_vocabulary": vocabulary.is_closed,
        "output_head": model.config.output_head,
        "mask_token": None if mask_id is None else vocabulary.label_token(mask_id)["text"],
        "pair_separator": format_pair_separator(model),
        "end_tokens": list(vocabulary.end_ids),
        "has_chat_template": vocabulary.chat_template is not None,
        "samples": [
            {"name": sample.name, "title": sample.title, "credit": sample.credit, "license": sample.license}
            for sample in (list_samples(media.kind) if media else ())
        ],
        "max_media_bytes": MEDIA_READERS[media.kind].max_bytes if media else None,
        "parts": weights.list_weight_groups(model.config),
    }


@group.declare_endpoint("POST", "/api/models/{id}/load")
def load_model(body: ModelIdRequest, context: RequestContext) -> Job[LoadResult, LoadProgress]:
    """Load a model into memory, unless it is there. Progress is in bytes. All requests for a model share one load."""
    return _report_load(context.get_lease(body.id))


@group.declare_endpoint("POST", "/api/weights")
def get_weight(body: WeightRequest, context: RequestContext) -> TensorResponse:
    """One weight of a model. Matrices are applied as `x @ W`."""
    values = weights.get_weight(context.get_model(body.model), body.name, body.head)
    check_response_size(values.shape)
    return build_tensor_response(values)


@group.declare_endpoint("POST", "/api/parameters")
def count_parameters(body: SizeRequest, context: RequestContext) -> ParameterCount:
    """The parameter count of a model's architecture at another size."""
    config = resize_config(context.get_model(body.model).config, **body.model_dump(exclude={"model"}))
    return {"parameters": weight_shapes.count_parameters(config)}


def _report_load(lease: ModelLease) -> Job[LoadResult, LoadProgress]:
    is_loaded = lease.model is not None
    while not is_loaded:
        is_loaded = lease.advance_load()
        yield {"done": lease.loaded_bytes, "total": lease.source.weight_bytes}
    return {"model": lease.source.model_id}


def _summarize_entry(entry: RegistryEntry) -> ModelSummary:
    card = None if isinstance(entry.card, Refusal) else entry.card
    catalog_entry = entry.hub_model.catalog_entry if entry.hub_model else CATALOG.get(entry.id)
    return {
        "id": entry.id,
        "family": card.family if card else None,
        "parameters": card.parameter_count if card else None,
        "ready": entry.is_ready,
        "origin": entry.origin,
        "title": card.title if card else entry.id,
        "about": card.description if card else "",
        "languages": list(card.languages) if card else [],
        "licence": card.license if card else "",
        "download_bytes": catalog_entry.download_bytes if catalog_entry else None,
        "problem": entry.card.to_body() if isinstance(entry.card, Refusal) else None,
        "revision": entry.revision,
    }
