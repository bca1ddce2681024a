"""Downloading a catalog or hub model. All requests for one model share one background job."""

from collections.abc import Generator
from contextlib import ExitStack
from typing import TypedDict

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from streamglass.model import Refusal
from streamglass.model.analysis.jobs import Job
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.registry.hub.names import match_hub_id
from streamglass.model.registry.progress import DownloadProgress

from ...http.access import check_feature_enabled, check_same_origin
from ...http.background import BackgroundParameter, JobFollowerDependency, stream_background_job
from ...http.dependencies import ContextDependency
from ...http.sessions import set_session_cookie
from ...scheduling.background import BackgroundJob
from ...scheduling.jobs import JobStream
from ...scheduling.tasks import JobStep
from ...services.context import RequestContext
from .hub import check_hub_access, resolve_hub_model
from .openapi import describe_job
from .paths import convert_model_path

router = APIRouter(prefix="/api", tags=["Models"])


class DownloadResult(TypedDict):
    model: str


DownloadJob = Job[DownloadResult, DownloadProgress]


@router.post(convert_model_path("/models/{id}/download"), **describe_job(DownloadJob))
async def start_download(
    id: str,
    request: Request,
    context: ContextDependency,
    follower: JobFollowerDependency,
    background: BackgroundParameter = False,
) -> Response:
    """Download a catalog or hub model, or join its download. Progress is in bytes."""
    _check_download_allowed(id, request, context)
    follower.acquire_slot(context.session)
    if not (job := _find_running_job(id, context)):
        download = await run_in_threadpool(_prepare_download, id, context)
        if match_hub_id(id) and await request.is_disconnected():  # canceled during the lookup, when there was no job
            return Response(status_code=204)
        job = _find_running_job(id, context)  # another request may have started it meanwhile
    subscriber = context.session.cookie if background else object()
    if job:
        job.subscribers.add(subscriber)
        start_index = max(0, job.line_count - 1)  # earlier progress is obsolete
    else:
        job, start_index = BackgroundJob(None, subscriber), 0
        # The steps wait for the network, so they run on the job's thread and do not occupy a worker.
        context.services.downloads.start_job(id, job, JobStream(download, ExitStack()), JobStep.execute)
    if not background:
        follower.scope.callback(job.subscribers.discard, subscriber)
    response = stream_background_job(job, start_index)
    set_session_cookie(response, context.session)
    return response


@router.delete(convert_model_path("/models/{id}/download"), status_code=204)
async def cancel_download(id: str, request: Request, context: ContextDependency) -> None:
    """Withdraw this session's background request. The download stops unless another client has requested it too."""
    _check_download_allowed(id, request, context)
    if job := context.services.downloads.find_job(id):
        job.subscribers.discard(context.session.cookie)


@router.get("/downloads")
async def list_downloads(context: ContextDependency) -> list[str]:
    """The ids of the models that this session is downloading in the background, newest first."""
    jobs = context.services.downloads.list_jobs(context.session.cookie)
    return [model_id for model_id, job in jobs.items() if job.is_running]


def _check_download_allowed(model_id: str, request: Request, context: RequestContext) -> None:
    check_same_origin(request, context.services.settings)
    check_feature_enabled("downloads", context.session, context.services.settings)
    if match_hub_id(model_id):
        check_hub_access(request, context)
    elif context.get_entry(model_id).origin != "catalogue":
        raise Refusal("nothing_to_download", "{model} is not a catalog model, and needs no download.", model=model_id)


def _find_running_job(model_id: str, context: RequestContext) -> BackgroundJob[None] | None:
    job = context.services.downloads.find_job(model_id)
    return job if job and job.is_running else None


def _prepare_download(model_id: str, context: RequestContext) -> DownloadJob:
    """Return the job, which has not started. A hub model is looked up first, so that its error has an HTTP status."""
    from streamglass.model.registry.download import download_model  # slow to import, and rarely needed
    from streamglass.model.registry.hub.download import download_hub_model

    if name := match_hub_id(model_id):
        model = resolve_hub_model(name, context)
        return _run_download(model.id, download_hub_model(model, is_listed=True))
    return _run_download(model_id, download_model(CATALOG[model_id]))


def _run_download(model_id: str, steps: Generator[DownloadProgress]) -> DownloadJob:
    yield from steps
    return {"model": model_id}
