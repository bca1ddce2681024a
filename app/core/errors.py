"""The server's own error classes, and the HTTP status of every `Refusal`."""

from collections.abc import Collection

from pydantic import ValidationError

from streamglass.model.errors import (
    LimitExceededError,
    MissingMediaError,
    NotDownloadedError,
    Refusal,
    UnknownModelError,
)


class ForbiddenError(Refusal):
    """The session is not allowed to perform the operation."""


class ServerBusyError(Refusal):
    """A temporary condition, such as an exhausted concurrency limit or memory budget. The client should retry."""


class UnknownEndpointError(Refusal):
    """No endpoint has the requested path."""


STATUS_BY_ERROR_CLASS: dict[type[Refusal], int] = {
    ForbiddenError: 403,
    UnknownModelError: 404,
    UnknownEndpointError: 404,
    NotDownloadedError: 409,
    MissingMediaError: 409,
    LimitExceededError: 413,
    Refusal: 422,
    ServerBusyError: 503,
}


def get_status_code(error: Refusal) -> int:
    return next(STATUS_BY_ERROR_CLASS[base] for base in type(error).__mro__ if base in STATUS_BY_ERROR_CLASS)


def copy_error(error: Refusal) -> Refusal:
    """Return `error` without its traceback or cause. An error that is stored would retain their frames' variables."""
    copy = type(error).__new__(type(error), *error.args)
    vars(copy).update(vars(error))
    return copy


def build_busy_error() -> ServerBusyError:
    return ServerBusyError("busy", "The server is at capacity. Retry in a few seconds.")


def build_not_json_error() -> Refusal:
    return Refusal("not_json", "The body must be a JSON object, sent with Content-Type: application/json.")


def build_form_error(reason: str) -> Refusal:
    return Refusal("bad_form", "The multipart form is malformed: {reason}", reason=reason)


def build_unknown_endpoint_error(method: str, path: str) -> UnknownEndpointError:
    return UnknownEndpointError(
        "no_such_call", "There is no endpoint {method} {path}. See /docs for the list.", method=method, path=path
    )


def convert_validation_error(error: ValidationError, path_parameters: Collection[str] = ()) -> Refusal:
    """Return the first failure in `error` as a `Refusal`. A field in `path_parameters` is named `path.{field}`."""
    failure = error.errors()[0]
    if isinstance(cause := failure.get("ctx", {}).get("error"), Refusal):  # raised by a validator of the schema
        return cause
    field = ".".join(map(str, failure["loc"]))
    if failure["type"] == "json_invalid" or not field:
        return build_not_json_error()
    if failure["type"] == "extra_forbidden":
        return Refusal("unknown_field", "There is no field “{field}”. Omit it, or see /docs.", field=field)
    if field in path_parameters:
        field = f"path.{field}"
    return build_invalid_field_error(field, failure["msg"])


def build_invalid_field_error(field: str, reason: str) -> Refusal:
    return Refusal("invalid_request", "The field “{field}” is invalid: {reason}.", field=field, reason=reason)
