"""The body of a training request, which is JSON or a multipart form."""

from contextlib import AbstractContextManager
from typing import Any

from fastapi import Request
from fastapi.openapi.models import Schema
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from streamglass.model import Refusal
from streamglass.model.experiments.schemas import StrictModel
from streamglass.model.training.corpus import Corpus, build_corpus, check_corpus_size, read_corpus
from streamglass.model.training.options import TrainingOptions

from ...core.errors import build_form_error, convert_validation_error
from ...http.middleware import MAX_TRAINING_BODY_BYTES
from ...services.context import RequestContext
from ...services.trained_models import MAX_TITLE_CHARACTERS
from .openapi import BINARY_SCHEMA

type TrainingPayload = bytes | dict[str, Any]  # undecoded JSON, or the fields of a form


class FileOptions(StrictModel):
    encoding: str | None = Field(
        None, max_length=40, description="The encoding of `file`, such as windows-1250. Omitted: it is detected."
    )


class TrainRequest(TrainingOptions, FileOptions):
    text: str = Field(description="The training text: 300 characters to 10 MB. In a form, `file` may replace it.")
    title: str = Field(
        "", max_length=MAX_TITLE_CHARACTERS, description="Omitted: the filename, or the start of the text."
    )


def describe_request_body(schema: type[BaseModel], *, accepts_json: bool) -> dict[str, Any]:
    """Describe a form with `file` and the fields of `schema`. FastAPI documents either JSON or a form, never both."""
    # `Schema` writes the numeric bounds as floats, as FastAPI does for every other body.
    json_schema = Schema.model_validate(schema.model_json_schema()).model_dump(by_alias=True, exclude_none=True)
    form_schema = {"type": "object", "properties": json_schema["properties"] | {"file": BINARY_SCHEMA}}
    json_content = {"application/json": {"schema": json_schema}} if accepts_json else {}
    content = json_content | {"multipart/form-data": {"schema": form_schema}}
    return {"requestBody": {"required": True, "content": content}}


def reserve_payload_memory(request: Request, context: RequestContext) -> AbstractContextManager[None]:
    """Count the body against the job memory while it is received and waits for a worker."""
    declared_bytes = int(request.headers.get("content-length", MAX_TRAINING_BODY_BYTES))
    return context.services.job_memory.reserve_bytes(min(declared_bytes, MAX_TRAINING_BODY_BYTES), context.session)


async def read_payload(request: Request) -> TrainingPayload:
    """In a form, an uploaded `file` is replaced by its bytes, and its filename is the default `title`."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return b"".join(
            [chunk async for chunk in request.stream()]
        )  # `request.body` would retain it until the job ends
    try:
        async with request.form(max_files=1, max_fields=20, max_part_size=MAX_TRAINING_BODY_BYTES) as form:
            if isinstance(file := form.get("file"), UploadFile):
                return {"title": (file.filename or "")[:MAX_TITLE_CHARACTERS], **form, "file": await file.read()}
            return dict(form)
    except HTTPException as error:
        raise build_form_error(error.detail) from None


def parse_training_payload(payload: TrainingPayload) -> tuple[TrainRequest, Corpus]:
    try:
        if isinstance(payload, bytes):
            body = TrainRequest.model_validate_json(payload, strict=True)
        elif "file" not in payload:
            body = TrainRequest.model_validate(payload)
        elif isinstance(payload["file"], bytes) and "text" not in payload:
            fields = {name: value for name, value in payload.items() if name != "file"}
            body = TrainRequest.model_validate(fields | {"text": ""})
            return body, read_corpus(payload["file"], body.encoding)
        else:
            raise Refusal("text_or_file", "Send either the field “text” or an uploaded “file”, but not both.")
    except ValidationError as error:
        raise convert_validation_error(error) from None
    if body.encoding is not None:
        raise Refusal("encoding_needs_file", "The field “encoding” applies only to an uploaded “file”. Omit it.")
    check_corpus_size(len(body.text.encode()))
    return body, build_corpus(body.text)


def parse_preview_payload(payload: TrainingPayload) -> tuple[bytes, str | None]:
    """Return the content of the uploaded file, and the requested encoding."""
    if isinstance(payload, bytes) or not isinstance(payload.get("file"), bytes):
        raise build_form_error("It has no uploaded “file”.")
    fields = {name: value for name, value in payload.items() if name not in ("file", "title")}
    try:
        return payload["file"], FileOptions.model_validate(fields).encoding
    except ValidationError as error:
        raise convert_validation_error(error) from None
