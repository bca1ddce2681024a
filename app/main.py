"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from .api.routes import downloads, generated, health, hub, training
from .api.routes.openapi import ERROR_RESPONSES
from .core.packages import get_version
from .core.settings import Settings
from .core.system_limits import count_available_cores
from .http.assets import AssetIndex
from .http.compression import CompressionMiddleware
from .http.dependencies import AppState, set_app_state
from .http.middleware import BodyLimitMiddleware, ResponseHeadersMiddleware
from .http.responses import add_exception_handlers
from .scheduling.scheduler import Scheduler
from .services.container import Services, compute_max_workers
from .web import lesson_pages, pages, static_files


def create_app(settings: Settings, operator_token: str | None = None) -> FastAPI:
    """Without `operator_token`, no session is the operator."""
    scheduler = Scheduler(count_available_cores(), compute_max_workers(settings))

    @asynccontextmanager
    async def run_workers(app: FastAPI) -> AsyncIterator[None]:
        scheduler.start_workers()
        yield
        scheduler.stop_workers()

    app = FastAPI(
        title="Streamglass",
        summary="Watch a transformer's residual stream as it runs, and interfere with it.",
        version=get_version(),
        docs_url=None,  # FastAPI's own pages load from a CDN
        redoc_url=None,
        lifespan=run_workers,
    )
    set_app_state(app, AppState(Services(settings, scheduler.worker_count), scheduler, AssetIndex(), operator_token))
    app.add_middleware(CompressionMiddleware)
    app.add_middleware(BodyLimitMiddleware)
    app.add_middleware(ResponseHeadersMiddleware)
    add_exception_handlers(app)
    generated.add_endpoint_routes(app)
    for api_module in (downloads, hub, training, health):
        app.include_router(api_module.router, responses=ERROR_RESPONSES)
    for web_module in (static_files, pages, lesson_pages):
        app.include_router(web_module.router)
    return app
