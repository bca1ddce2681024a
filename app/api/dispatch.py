"""The API as a function call. It needs no web framework, thread or event loop.

>>> response = dispatch_request("api/run", {"model": "lesson", "text": "la casa"})
>>> response.status_code, json.loads(response.content)["family"]
(200, 'encoder-decoder')
"""

import json
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote

from streamglass.model import Refusal

from ..core.errors import build_not_json_error, build_unknown_endpoint_error, get_status_code
from ..core.serialization import serialize_error
from ..core.sessions import create_session
from ..core.settings import Settings
from ..scheduling.jobs import JobStream
from ..scheduling.tasks import LoadStep, PreparationStep
from ..services.container import Services
from ..services.context import RequestContext
from .declaration import Endpoint
from .endpoints import ENDPOINTS
from .execution import ApiRequest

DISPATCH_SESSION = create_session(is_operator=True)  # one for all calls, so that they share their uploads


@dataclass(frozen=True)
class ApiResponse:
    """`content` is JSON, or for a job an iterable of JSON lines, which must be exhausted or closed."""

    status_code: int
    content: bytes | JobStream


@cache
def get_default_services() -> Services:
    """Downloading and training are disabled, because they have only HTTP routes."""
    return Services(Settings(downloads=False, training=False))


def dispatch_request(path: str, body: Any = None, *, services: Services | None = None) -> ApiResponse:
    """Execute one request as the operator, and return the status and content that the HTTP server would send.

    `path` may have a query string, and its leading slash is optional. The method is GET if `body` is None, else POST.
    A `body` of type `str` or `bytes` is the raw request body, and any other is its decoded JSON.
    """
    steps = dispatch_in_steps(path, body, services=services)
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value


def dispatch_in_steps(
    path: str, body: Any = None, *, services: Services | None = None
) -> Generator[None, None, ApiResponse]:
    """Like `dispatch_request`, but yield after each step of a model's load or of a request's preparation."""
    path, _, query = path.partition("?")
    method, path = "GET" if body is None else "POST", "/" + unquote(path).removeprefix("/")
    matches = [(endpoint, match) for endpoint in ENDPOINTS if (match := endpoint.path_pattern.fullmatch(path))]
    endpoint, match = next((pair for pair in matches if pair[0].method == method), (None, None))
    if endpoint is None or match is None:
        return ApiResponse(405 if matches else 404, serialize_error(build_unknown_endpoint_error(method, path)))
    context = RequestContext(services or get_default_services(), DISPATCH_SESSION, can_wait=False)
    try:
        if not endpoint.has_body:
            body = endpoint.validate_parameters(match.groupdict(), dict(parse_qsl(query, keep_blank_values=True)))
        else:
            body = endpoint.validate_body(_decode_body(body, endpoint), context)
        return ApiResponse(200, (yield from _execute_request(ApiRequest(endpoint, body, context))))
    except Refusal as error:
        return ApiResponse(get_status_code(error), serialize_error(error))


def _execute_request(request: ApiRequest) -> Generator[None, None, bytes | JobStream]:
    with ExitStack() as scope:
        scope.callback(request.context.close)
        outcome = request.execute()
        while isinstance(outcome, LoadStep):
            while not outcome.execute():
                yield
            outcome = request.execute()
        if isinstance(outcome, PreparationStep):
            while outcome.execute():
                yield
            outcome = request.compute_response()
        if isinstance(outcome, JobStream):
            scope.pop_all()
        return outcome


def _decode_body(body: Any, endpoint: Endpoint) -> Any:
    if endpoint.request_schema is bytes:
        if not isinstance(body, str | bytes):
            raise TypeError(f"The body of {endpoint.path} must be str or bytes, not {type(body).__name__}.")
        return body.encode(errors="surrogatepass") if isinstance(body, str) else body
    try:
        return json.loads(body) if isinstance(body, str | bytes) else body
    except ValueError, RecursionError:
        raise build_not_json_error() from None
