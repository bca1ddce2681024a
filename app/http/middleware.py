"""ASGI middleware: the request body limit, security headers and relative redirects."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamglass.model.errors import LimitExceededError
from streamglass.model.media.files import get_max_media_bytes

MAX_BODY_BYTES = 1 << 20
MAX_TRAINING_BODY_BYTES = 32 << 20  # 10 MB of text, which JSON escapes can triple
TRAINING_PATHS = ("/api/train", "/api/train/preview")
UPLOAD_PATH = "/api/media"

# It has no `frame-ancestors`, because even `*` would exclude a course page that is a local file or sandboxed.
EMBEDDABLE_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "media-src 'self' blob:; base-uri 'self'; form-action 'self'"
)
SECURITY_HEADERS = {
    "Content-Security-Policy": f"{EMBEDDABLE_POLICY}; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class BodyLimitMiddleware:
    """Raises when a route reads a body whose declared or received size exceeds the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        max_bytes = _get_body_limit(scope["path"])
        declared_bytes, received_bytes = int(Headers(scope=scope).get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            _check_body_size(declared_bytes, max_bytes)
            message = await receive()
            received_bytes += len(message.get("body", b""))
            _check_body_size(received_bytes, max_bytes)
            return message

        await self.app(scope, receive_within_limit, send)


class ResponseHeadersMiddleware:
    """Adds the `SECURITY_HEADERS` that a response lacks, and makes its `Location` header relative."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
                if "location" in headers:
                    headers["location"] = _make_url_relative(headers["location"], scope["path"])
            await send(message)

        await self.app(scope, receive, send_with_headers)


def _get_body_limit(path: str) -> int:
    if path.endswith(UPLOAD_PATH):  # its route has a lower limit, with an error that refers to the file
        return get_max_media_bytes() + MAX_BODY_BYTES
    return MAX_TRAINING_BODY_BYTES if path.endswith(TRAINING_PATHS) else MAX_BODY_BYTES


def _check_body_size(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise LimitExceededError(
            "body_too_large", "The request body exceeds the limit of {limit} bytes. Reduce its size.", limit=max_bytes
        )


def _make_url_relative(url: str, request_path: str) -> str:
    """The router redirects `/lessons/` to `/lessons` with an absolute URL, which omits a proxy's prefix and scheme."""
    root = "../" * (request_path.count("/") - 1) or "./"
    return root + urlsplit(url)._replace(scheme="", netloc="").geturl().lstrip("/")
