"""Route options that describe requests and responses in the OpenAPI schema. They have no effect on a request."""

from typing import Any, get_args

from fastapi.responses import JSONResponse

from ...http.responses import JSON_LINES_MEDIA_TYPE
from ...scheduling.jobs import ErrorLine, ResultLine
from ..declaration import Endpoint

ERROR_DESCRIPTIONS = {
    403: "Disabled on this server, or not allowed for this session",
    404: "Unknown model",
    409: "The model is not downloaded yet, or this session must upload the file again",
    413: "A limit is exceeded",
    422: "The request is invalid",
    503: "The server is at capacity: see Retry-After",
}
# `ErrorLine` registers the component. With `model` instead, FastAPI would give a job's errors the job's media type.
ERROR_CONTENT = {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorBody"}}}
ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status_code: {"description": description, "content": ERROR_CONTENT}
    for status_code, description in ERROR_DESCRIPTIONS.items()
}
RAW_REQUEST_BODY = {"required": True, "content": {"text/markdown": {"schema": {"type": "string"}}}}
BINARY_SCHEMA = {"type": "string", "format": "binary"}
UPLOAD_SCHEMA = {"type": "object", "properties": {"file": BINARY_SCHEMA}, "required": ["file"]}
UPLOAD_REQUEST_BODY = {"required": True, "content": {"multipart/form-data": {"schema": UPLOAD_SCHEMA}}}


class JsonLinesSchemaResponse(JSONResponse):
    """Never instantiated. FastAPI documents `response_model` only under the media type of a `JSONResponse`."""

    media_type = JSON_LINES_MEDIA_TYPE


def describe_job(job_type: Any) -> dict[str, Any]:
    """Return the options of a route that streams the lines of `job_type`, a `Job[Result, Progress]`."""
    result_type, progress_type = get_args(job_type)
    return {
        "response_class": JsonLinesSchemaResponse,
        "response_model": progress_type | ResultLine[result_type] | ErrorLine,  # type: ignore[valid-type]
        "response_description": "JSON Lines. The schema is that of one line.",
    }


def describe_endpoint(endpoint: Endpoint) -> dict[str, Any]:
    """Return the options of the route of `endpoint`. FastAPI reads a JSON body's schema from the route's signature."""
    options = (
        describe_job(endpoint.response_schema) if endpoint.is_job else {"response_model": endpoint.response_schema}
    )
    if endpoint.request_schema is bytes:
        options["openapi_extra"] = {"requestBody": UPLOAD_REQUEST_BODY if endpoint.is_upload else RAW_REQUEST_BODY}
    elif not endpoint.has_body and endpoint.request_schema.model_fields:
        options["openapi_extra"] = {"parameters": _describe_parameters(endpoint)}
    handler = endpoint.handler
    return options | {
        "name": handler.__name__,
        "description": handler.__doc__,
        "tags": [endpoint.tag],
        "responses": ERROR_RESPONSES,
    }


def _describe_parameters(endpoint: Endpoint) -> list[dict[str, Any]]:
    schema = endpoint.request_schema.model_json_schema()
    return [
        {
            "name": name,
            "in": "path" if name in endpoint.path_pattern.groupindex else "query",
            "required": name in schema.get("required", ()),
            "schema": field_schema,
        }
        for name, field_schema in schema["properties"].items()
    ]
