"""The multipart body of an upload, read into memory. Starlette's parser would spool a large file to the disk."""

from typing import TYPE_CHECKING

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from streamglass.model.media.files import check_media_size, get_max_media_bytes

from ...core.errors import build_form_error
from ...services.context import RequestContext

if TYPE_CHECKING:
    from python_multipart.multipart import MultipartCallbacks

MAX_FORM_OVERHEAD_BYTES = 16 << 10  # the boundaries and the headers of a part


class SingleFileForm:
    """Collects the content of a form whose only field is `file`."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self.is_complete = False
        self._part_count = 0
        self._header_name = self._header_value = self._disposition = b""

    @property
    def callbacks(self) -> MultipartCallbacks:
        return {
            "on_header_field": self._extend_header_name,
            "on_header_value": self._extend_header_value,
            "on_header_end": self._finish_header,
            "on_headers_finished": self._check_part,
            "on_part_data": lambda data, start, end: self.chunks.append(data[start:end]),
            "on_end": self._finish_form,
        }

    def _extend_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def _extend_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _finish_header(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            self._disposition = self._header_value
        self._header_name = self._header_value = b""

    def _check_part(self) -> None:
        self._part_count += 1
        if self._part_count > 1 or parse_options_header(self._disposition)[1].get(b"name") != b"file":
            raise build_form_error("Its only field must be “file”.")

    def _finish_form(self) -> None:
        self.is_complete = self._part_count == 1


async def read_uploaded_file(request: Request, context: RequestContext) -> bytes:
    """Return the content of the form's `file`. It counts against the job memory until `context` closes."""
    max_file_bytes = get_max_media_bytes()
    declared_bytes = int(request.headers.get("content-length", max_file_bytes + MAX_FORM_OVERHEAD_BYTES))
    check_media_size(declared_bytes - MAX_FORM_OVERHEAD_BYTES, max_file_bytes)
    content_type, options = parse_options_header(request.headers.get("content-type"))
    if content_type.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise build_form_error("Its Content-Type must be multipart/form-data, with a boundary.")
    context.resources.enter_context(context.services.job_memory.reserve_bytes(declared_bytes, context.session))
    form, received_bytes = SingleFileForm(), 0
    try:
        parser = MultipartParser(options[b"boundary"], form.callbacks)
        async for chunk in request.stream():
            received_bytes += len(chunk)
            check_media_size(received_bytes - MAX_FORM_OVERHEAD_BYTES, max_file_bytes)
            parser.write(chunk)
    except FormParserError:  # its message may quote the body
        raise build_form_error("Its boundaries or headers are invalid.") from None
    if not form.is_complete:
        raise build_form_error("It has no complete “file”.")
    content = b"".join(form.chunks)
    form.chunks.clear()  # `form` is in a reference cycle with its callbacks
    return content
