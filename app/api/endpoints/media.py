"""Uploading a picture or sound, and previewing what a model reads of it."""

import base64
from typing import TypedDict

from pydantic import Field

from streamglass.model.errors import build_unsupported_field_error
from streamglass.model.experiments.schemas import MediaName, StrictModel
from streamglass.model.media.files import create_media, resolve_media

from ...services.context import RequestContext
from ..declaration import EndpointGroup

group = EndpointGroup("Media")


class UploadResponse(TypedDict):
    id: str


class PreviewRequest(StrictModel):
    model: str = Field(description="The id of a model that reads a picture or sound.")
    media: MediaName = Field(description="A sample's name or an upload's id.")


class PreviewResponse(TypedDict):
    content_type: str
    data: str  # base64


@group.declare_endpoint("POST", "/api/media", is_upload=True)
def upload_media(body: bytes, context: RequestContext) -> UploadResponse:
    """Hold a picture or sound in memory for this session. Its id, the SHA-256 of its content, is a value of `media`."""
    media = create_media(body)
    context.services.add_media(media, context.session)
    return {"id": media.id}


@group.declare_endpoint("POST", "/api/preview")
def build_preview(body: PreviewRequest, context: RequestContext) -> PreviewResponse:
    """A file that a browser can show or play, with the picture or sound as the model reads it."""
    if not (settings := context.get_model(body.model).config.media):
        raise build_unsupported_field_error("media")
    preview = resolve_media(body.media, settings.kind).build_preview(settings)
    return {"content_type": preview.content_type, "data": base64.b64encode(preview.data).decode()}
