"""Training a model on an uploaded text, and exporting, renaming and deleting the result."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypedDict

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import StringConstraints

from streamglass.model import Refusal
from streamglass.model.analysis.jobs import Job
from streamglass.model.errors import UnknownModelError
from streamglass.model.experiments.schemas import StrictModel
from streamglass.model.registry.hub.names import match_hub_id
from streamglass.model.training.file_preview import FilePreview, build_file_preview
from streamglass.model.training.options import TrainingOptions
from streamglass.model.training.reports import TrainingOutcome, TrainingReport
from streamglass.model.training.trainer import Trainer

from ...core.errors import ForbiddenError, build_busy_error
from ...core.serialization import serialize_result
from ...http.access import check_feature_enabled, check_same_origin
from ...http.background import BackgroundParameter, JobFollowerDependency, stream_background_job
from ...http.dependencies import ContextDependency, JobExecutorDependency, TaskExecutorDependency
from ...http.responses import JSON_LINES_MEDIA_TYPE
from ...http.sessions import set_session_cookie
from ...scheduling.background import BackgroundJob, StepExecutor
from ...scheduling.jobs import JobStream
from ...services.container import Services
from ...services.context import RequestContext
from ...services.trained_models import MAX_TITLE_CHARACTERS, UNTRAINED_SUFFIX, create_archive, is_owner
from ...services.trainings import BackgroundTraining, TrainingManager
from .hub import remove_hub_model
from .openapi import BINARY_SCHEMA, describe_job
from .paths import convert_model_path
from .training_request import (
    FileOptions,
    TrainingPayload,
    TrainRequest,
    describe_request_body,
    parse_preview_payload,
    parse_training_payload,
    read_payload,
    reserve_payload_memory,
)

router = APIRouter(prefix="/api", tags=["Training"])

IdempotencyKey = Annotated[
    str | None,
    Query(max_length=64, description="With `background`: a request that repeats a key joins that key's training."),
]


class RenameRequest(StrictModel):
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TITLE_CHARACTERS)]


class TrainedModelIds(TypedDict):
    """The ids of the model after and before training."""

    model: str
    untrained: str


class TrainingResult(TrainedModelIds, TrainingOutcome):
    pass


TrainingJob = Job[TrainingResult, TrainedModelIds | TrainingReport]


@dataclass(frozen=True)
class TrainingTask:
    """Validates `payload` and starts a training. A worker parses it, because it may have 32 MB."""

    payload: TrainingPayload
    context: RequestContext
    payload_reservation: ExitStack

    def execute(self) -> JobStream:
        return self.create_stream()[0]

    def create_stream(self) -> tuple[JobStream, str, TrainingOptions]:
        """Return the stream, the id of its model, and its options."""
        body, corpus = parse_training_payload(self.payload)
        trainer = Trainer(corpus, TrainingOptions(**body.model_dump(include=set(TrainingOptions.model_fields))))
        title = body.title or " ".join(corpus.decode_range(0, 200).split())[:30] + "…"
        manager = self.context.services.trainings
        self.payload_reservation.close()  # or it could exclude the training's own reservation on an idle server
        with ExitStack() as resources:
            model_id = resources.enter_context(manager.register_training(trainer, title, self.context.session))
            return JobStream(_run_training(manager, trainer, model_id), resources.pop_all()), model_id, trainer.options


@dataclass(frozen=True)
class BackgroundTrainingTask:
    """Starts `training` as a background job, unless the session has one with `idempotency_key`."""

    training: TrainingTask
    idempotency_key: str | None
    execute_step: StepExecutor

    def execute(self) -> BackgroundJob[BackgroundTraining]:
        context = self.training.context
        with context.services.trainings.start_lock:
            if job := _find_job_by_key(context, self.idempotency_key):
                return job
            stream, model_id, options = self.training.create_stream()
            job = BackgroundJob(BackgroundTraining(options, self.idempotency_key), context.session.cookie)
            context.services.trainings.background_jobs.start_job(model_id, job, stream, self.execute_step)
            return job


@dataclass(frozen=True)
class FilePreviewTask:
    payload: TrainingPayload

    def execute(self) -> FilePreview:
        return build_file_preview(*parse_preview_payload(self.payload))


@router.post(
    "/train", openapi_extra=describe_request_body(TrainRequest, accepts_json=True), **describe_job(TrainingJob)
)
async def start_training(
    request: Request,
    executor: JobExecutorDependency,
    follower: JobFollowerDependency,
    background: BackgroundParameter = False,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Train a character-level model. Without `background`, a disconnect stops it, and its best model is saved."""
    context = executor.context
    _check_training_allowed(request, context)
    if not _find_job_by_key(context, idempotency_key):
        context.services.trainings.check_capacity(context.session)
    with ExitStack() as payload_reservation:
        payload_reservation.enter_context(reserve_payload_memory(request, context))
        task = TrainingTask(await read_payload(request), context, payload_reservation)
        if background:
            follower.acquire_slot(context.session)
            job = await executor.execute_task(BackgroundTrainingTask(task, idempotency_key, follower.execute_on_worker))
            response = stream_background_job(job)
        else:
            response = await executor.stream_job(task)
    set_session_cookie(response, context.session)
    return response


@router.post("/train/preview", openapi_extra=describe_request_body(FileOptions, accepts_json=False))
async def preview_file(request: Request, executor: TaskExecutorDependency) -> FilePreview:
    """The characters that a training would read from `file`, and a sample in each other encoding. Nothing is stored."""
    _check_training_allowed(request, executor.context)
    with reserve_payload_memory(request, executor.context):
        return await executor.execute_task(FilePreviewTask(await read_payload(request)))


@router.get("/train/{id}/progress", **describe_job(TrainingJob))
async def rejoin_training(id: str, context: ContextDependency, follower: JobFollowerDependency) -> Response:
    """All lines of a background training, from the first. Once they are discarded, only the stored result."""
    if job := context.services.trainings.background_jobs.find_job(id):
        follower.acquire_slot(context.session)
        return stream_background_job(job)
    result = await run_in_threadpool(_read_stored_result, context.services, id)
    return Response(serialize_result({"result": result}), media_type=JSON_LINES_MEDIA_TYPE)


@router.post("/train/{id}/stop", status_code=204)
def stop_training(id: str, request: Request, context: ContextDependency) -> None:
    """Stop a training after its current step. Its response continues to the result."""
    check_same_origin(request, context.services.settings)
    if not context.services.trainings.stop_training(id):
        _get_trained_directory(context.services, id)  # raises unless the training has already finished


@router.get(
    convert_model_path("/models/{id}/archive"),
    response_class=Response,
    responses={200: {"content": {"application/zip": {"schema": BINARY_SCHEMA}}}},
)
def export_model(id: str, context: ContextDependency) -> Response:
    """A trained model as a ZIP archive. It unpacks to a directory that `--models` accepts."""
    content = create_archive(_get_trained_directory(context.services, id), id)
    headers = {"Content-Disposition": f'attachment; filename="{id}.zip"'}
    return Response(content, headers=headers, media_type="application/zip")


@router.post(convert_model_path("/models/{id}/rename"), status_code=204)
def rename_model(id: str, body: RenameRequest, request: Request, context: ContextDependency) -> None:
    """Change the title of a model that this session has trained, and of its untrained version. The id stays."""
    context.services.trained_models.rename_model(_get_owned_directory(id, request, context), body.title)


@router.delete(convert_model_path("/models/{id}"), status_code=204)
def delete_model(id: str, request: Request, context: ContextDependency) -> None:
    """Delete a model that this session has trained, with its untrained version. The operator may remove a hub model."""
    if match_hub_id(id):
        return remove_hub_model(id, request, context)
    directory = _get_owned_directory(id, request, context)
    context.services.trained_models.delete_directory(directory)
    context.services.trainings.background_jobs.remove_job(directory.name)


def _check_training_allowed(request: Request, context: RequestContext) -> None:
    check_same_origin(request, context.services.settings)
    check_feature_enabled("training", context.session, context.services.settings)


def _find_job_by_key(context: RequestContext, idempotency_key: str | None) -> BackgroundJob[BackgroundTraining] | None:
    jobs = context.services.trainings.background_jobs.list_jobs(context.session.cookie).values()
    return next((job for job in jobs if idempotency_key and job.details.idempotency_key == idempotency_key), None)


def _build_model_ids(model_id: str) -> TrainedModelIds:
    return {"model": model_id, "untrained": model_id + UNTRAINED_SUFFIX}


def _run_training(manager: TrainingManager, trainer: Trainer, model_id: str) -> TrainingJob:
    yield _build_model_ids(model_id)
    for report in trainer.train_model():
        if report:
            manager.poll_stop_request(model_id)
        yield report
    assert trainer.outcome is not None
    return {**_build_model_ids(model_id), **trainer.outcome}


def _read_stored_result(services: Services, model_id: str) -> TrainingResult:
    if services.trained_models.is_reserved(model_id):
        raise build_busy_error()  # another server has the lines; a retry reaches it, or finds the stored result
    if outcome := services.trained_models.read_notes(model_id).get("outcome"):
        return {**_build_model_ids(model_id), **outcome}
    raise UnknownModelError(
        "unknown_training",
        "This training is not running and has no saved model: the server stopped abruptly, or the model was deleted. "
        "Start the training again.",
    )


def _get_owned_directory(model_id: str, request: Request, context: RequestContext) -> Path:
    check_same_origin(request, context.services.settings)
    directory = _get_trained_directory(context.services, model_id.removesuffix(UNTRAINED_SUFFIX))
    if not is_owner(context.session, directory):
        raise ForbiddenError(
            "not_yours",
            "Only the browser that trained this model, or the operator, can rename or delete it. "
            "The operator's token is in the address that Streamglass prints when it starts.",
        )
    return directory


def _get_trained_directory(services: Services, model_id: str) -> Path:
    services.models.get_entry(model_id)  # raises if the id is unknown
    if directory := services.trained_models.find_directory(model_id):
        return directory
    raise Refusal("not_trained", "{model} was not trained on this server. Choose a trained model.", model=model_id)
