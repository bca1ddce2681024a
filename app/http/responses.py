"""Job responses, error responses, and the exception handlers that produce the latter."""

import re
from collections.abc import AsyncIterator, Mapping
from typing import cast

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from streamglass.model import Refusal

from ..core.errors import build_not_json_error, build_unknown_endpoint_error, convert_validation_error, get_status_code
from ..core.serialization import serialize_error

JSON_LINES_MEDIA_TYPE = "application/jsonl"
ZERO_QUALITY_PATTERN = re.compile(r";q=0(\.0*)?$")


def build_job_response(lines: AsyncIterator[bytes]) -> Response:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(lines, media_type=JSON_LINES_MEDIA_TYPE, headers=headers)


def build_error_response(
    error: Refusal, status_code: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    """Return `{detail, code, params}`, by default with the status of the class of `error`."""
    status_code = status_code or get_status_code(error)
    headers = {"Retry-After": "1"} if status_code == 503 else headers
    return Response(serialize_error(error), status_code, headers, "application/json")


def list_accepted_encodings(request_headers: Headers) -> list[str]:
    """Return the names in `Accept-Encoding`, except those that `q=0` rejects."""
    items = request_headers.get("accept-encoding", "").lower().replace(" ", "").split(",")
    return [item.partition(";")[0] for item in items if not ZERO_QUALITY_PATTERN.search(item)]


def accepts_gzip(request: Request) -> bool:
    return "gzip" in list_accepted_encodings(request.headers)


def add_exception_handlers(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def handle_request_error(request: Request, error: Refusal) -> Response:
        return build_error_response(error)

    @app.exception_handler(RequestValidationError)
    async def handle_malformed_body(request: Request, error: RequestValidationError) -> Response:
        """For a declared endpoint, FastAPI only decodes the JSON. For other routes, it also validates the fields."""
        failure = error.errors()[0]
        if failure["type"] == "json_invalid" or len(failure["loc"]) < 2:
            return build_error_response(build_not_json_error())
        field_error = RequestValidationError([failure | {"loc": failure["loc"][1:]}])  # without "query" or "body"
        return build_error_response(convert_validation_error(cast(ValidationError, field_error)))

    @app.exception_handler(HTTPException)
    async def handle_http_exception(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, Refusal):  # raised while FastAPI was reading the body
            return build_error_response(error.__cause__)
        if error.status_code == 400:
            return build_error_response(build_not_json_error())
        routing_error = build_unknown_endpoint_error(request.method, request.url.path)
        return build_error_response(routing_error, error.status_code, error.headers)
