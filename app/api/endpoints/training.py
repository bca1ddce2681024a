"""The training options and sample texts. Training itself has HTTP routes, in `routes/training.py`."""

from dataclasses import asdict
from typing import TypedDict, cast

from streamglass.model.experiments.schemas import StrictModel
from streamglass.model.training.corpus import MAX_CORPUS_BYTES, MIN_CORPUS_CHARACTERS
from streamglass.model.training.options import MAX_TRAINING_SECONDS, MODEL_SIZES, ModelSizeName, TrainingOptions
from streamglass.model.training.samples import SampleLanguage, SampleText, generate_sample_text
from streamglass.model.training.storage import SavedTrainingOptions, TrainedModelNotes

from ...services.context import RequestContext
from ...services.trained_models import UNTRAINED_SUFFIX
from ..declaration import EndpointGroup
from ..schemas import EmptyRequest

group = EndpointGroup("Training")


class SampleTextRequest(StrictModel):
    language: SampleLanguage


class TrainingSize(TypedDict):
    blocks: int
    width: int
    heads: int


class TrainingLimits(TypedDict):
    bytes: int
    least_characters: int
    seconds: int


class TrainedModelSummary(TypedDict):
    id: str
    untrained: str
    created: float  # Unix time
    notes: TrainedModelNotes


class BackgroundTrainingSummary(TypedDict):
    id: str
    running: bool
    recipe: SavedTrainingOptions


class TrainingInfo(TypedDict):
    allowed: bool
    defaults: SavedTrainingOptions
    sizes: dict[ModelSizeName, TrainingSize]
    limits: TrainingLimits
    models: list[TrainedModelSummary]
    trainings: list[BackgroundTrainingSummary]


@group.declare_endpoint("GET", "/api/train", is_metadata=True)
def get_training_info(body: EmptyRequest, context: RequestContext) -> TrainingInfo:
    """The training options and limits, and this session's models and background trainings, newest first."""
    store = context.services.trained_models
    jobs = context.services.trainings.background_jobs.list_jobs(context.session.cookie)
    return {
        "allowed": context.session.can_use_feature("training", context.services.settings),
        "defaults": _serialize_options(TrainingOptions()),
        "sizes": {name: cast(TrainingSize, asdict(dimensions)) for name, dimensions in MODEL_SIZES.items()},
        "limits": {
            "bytes": MAX_CORPUS_BYTES,
            "least_characters": MIN_CORPUS_CHARACTERS,
            "seconds": MAX_TRAINING_SECONDS,
        },
        "models": [
            {
                "id": model_id,
                "untrained": model_id + UNTRAINED_SUFFIX,
                "created": store.get_creation_time(model_id),
                "notes": store.read_notes(model_id),
            }
            for model_id in store.list_owned_ids(context.session)
        ],
        "trainings": [
            {"id": model_id, "running": job.is_running, "recipe": _serialize_options(job.details.options)}
            for model_id, job in jobs.items()
        ],
    }


@group.declare_endpoint("GET", "/api/train/samples/{language}")
def get_sample_text(body: SampleTextRequest, context: RequestContext) -> SampleText:
    """A sample training text: short stories generated from sentences that a language model wrote."""
    return generate_sample_text(body.language)


def _serialize_options(options: TrainingOptions) -> SavedTrainingOptions:
    return cast(SavedTrainingOptions, options.model_dump(mode="json"))
