"""The values that FastAPI injects into routes. Only this module accesses `app.state`.

The providers are coroutines because FastAPI would run plain functions in its thread pool. They call each other
directly, because resolving a nested `Depends` adds about 10% to the time of a cached request.
"""

from collections.abc import AsyncIterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, FastAPI, Request

from ..scheduling.scheduler import Scheduler
from ..services.container import Services
from ..services.context import RequestContext
from .assets import AssetIndex
from .executor import JobExecutor, TaskExecutor
from .sessions import identify_session


@dataclass(frozen=True)
class AppState:
    services: Services
    scheduler: Scheduler
    assets: AssetIndex
    operator_token: str | None = field(repr=False)


def set_app_state(app: FastAPI, state: AppState) -> None:
    app.state.streamglass = state


def get_app_state(app: FastAPI) -> AppState:
    return app.state.streamglass


async def provide_assets(request: Request) -> AssetIndex:
    return get_app_state(request.app).assets


async def provide_operator_token(request: Request) -> str | None:
    return get_app_state(request.app).operator_token


async def provide_context(request: Request) -> RequestContext:
    services = get_app_state(request.app).services
    return RequestContext(services, identify_session(request, services.settings, await provide_operator_token(request)))


async def provide_task_executor(request: Request) -> TaskExecutor:
    return TaskExecutor(request, await provide_context(request), get_app_state(request.app).scheduler)


async def provide_job_executor(request: Request) -> AsyncIterator[JobExecutor]:
    """FastAPI exits this scope after the response, also after an exception or a disconnect."""
    executor = JobExecutor(request, await provide_context(request), get_app_state(request.app).scheduler)
    with closing(executor):
        yield executor


AssetsDependency = Annotated[AssetIndex, Depends(provide_assets)]
ContextDependency = Annotated[RequestContext, Depends(provide_context)]
TaskExecutorDependency = Annotated[TaskExecutor, Depends(provide_task_executor)]
JobExecutorDependency = Annotated[JobExecutor, Depends(provide_job_executor, scope="request")]
