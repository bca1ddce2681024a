"""A FastAPI route for each declared endpoint."""

from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import Annotated, Any, cast

from fastapi import Body, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import WrapValidator

from ...http.dependencies import JobExecutorDependency, TaskExecutorDependency
from ...http.executor import JobStartTask, TaskExecutor
from ...http.sessions import set_session_cookie
from ..declaration import Endpoint
from ..endpoints import ENDPOINTS
from ..execution import ApiRequest
from .openapi import describe_endpoint
from .paths import convert_model_path
from .uploads import read_uploaded_file

# pydantic's `SkipValidation` would inline the schema, instead of registering it as a component.
SKIP_VALIDATION = WrapValidator(lambda value, validate: value)


def add_endpoint_routes(app: FastAPI) -> None:
    """The routes are added to `app` directly, because including a router would build each of them twice."""
    for endpoint in ENDPOINTS:
        path, route_function = convert_model_path(endpoint.path), _create_route_function(endpoint)
        app.add_api_route(path, route_function, methods=[endpoint.method], **describe_endpoint(endpoint))


def _create_route_function(endpoint: Endpoint) -> Callable[..., Awaitable[Response]]:
    async def handle_parameters(request: Request, executor: TaskExecutorDependency) -> Response:
        body = endpoint.validate_parameters(request.path_params, request.query_params)
        return await _compute_json_response(endpoint, body, executor)

    async def handle_raw_body(request: Request, executor: TaskExecutorDependency) -> Response:
        return await _compute_json_response(endpoint, await request.body(), executor)

    async def handle_upload(request: Request, executor: TaskExecutorDependency) -> Response:
        context = executor.context
        with closing(context):
            response = await _compute_json_response(endpoint, await read_uploaded_file(request, context), executor)
        set_session_cookie(response, context.session)
        return response

    async def handle_json_body(body: Any, executor: TaskExecutorDependency) -> Response:
        return await _compute_json_response(endpoint, endpoint.validate_body(body, executor.context), executor)

    async def handle_job(body: Any, executor: JobExecutorDependency) -> Response:
        request = ApiRequest(endpoint, endpoint.validate_body(body, executor.context), executor.context)
        return await executor.stream_job(cast(JobStartTask, request))

    async def handle_job_parameters(request: Request, executor: JobExecutorDependency) -> Response:
        body = endpoint.validate_parameters(request.path_params, request.query_params)
        return await executor.stream_job(cast(JobStartTask, ApiRequest(endpoint, body, executor.context)))

    if not endpoint.has_body:
        return handle_job_parameters if endpoint.is_job else handle_parameters
    if endpoint.request_schema is bytes:
        return handle_upload if endpoint.is_upload else handle_raw_body
    route_function = handle_job if endpoint.is_job else handle_json_body
    # FastAPI decodes and documents the body, and the endpoint validates it.
    route_function.__annotations__["body"] = Annotated[endpoint.request_schema, SKIP_VALIDATION, Body()]
    return route_function


async def _compute_json_response(endpoint: Endpoint, body: Any, executor: TaskExecutor) -> Response:
    request = ApiRequest(endpoint, body, executor.context)
    if endpoint.is_metadata:
        content = await run_in_threadpool(request.compute_response)
    else:
        content = await executor.execute_task(request)
    return Response(content, media_type="application/json")
