"""ASGI middleware that compresses JSON responses and the lines of jobs.

Both encodings use level 1. The bodies are mostly digits and base64, of which higher levels save only about 5% more.
"""

import zlib
from collections.abc import Callable
from compression import zstd
from http import HTTPStatus

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .responses import JSON_LINES_MEDIA_TYPE, list_accepted_encodings

MIN_COMPRESSED_BYTES = 1400  # a smaller body fits in one packet
MAX_INLINE_BYTES = 128 << 10  # gzip blocks the event loop for 2 ms on this many. A larger chunk goes to a thread
GZIP_WINDOW_BITS = 16 + zlib.MAX_WBITS

# (chunk, is_last) → the bytes to send. The client can decode all of `chunk` from them, so no line is delayed.
type ChunkEncoder = Callable[[bytes, bool], bytes]


def create_zstd_encoder() -> ChunkEncoder:
    compressor = zstd.ZstdCompressor(level=1)
    return lambda chunk, is_last: compressor.compress(
        chunk, compressor.FLUSH_FRAME if is_last else compressor.FLUSH_BLOCK
    )


def create_gzip_encoder() -> ChunkEncoder:
    compressor = zlib.compressobj(level=1, wbits=GZIP_WINDOW_BITS)
    return lambda chunk, is_last: (
        compressor.compress(chunk) + compressor.flush(zlib.Z_FINISH if is_last else zlib.Z_SYNC_FLUSH)
    )


# In order of preference. zstd is five times faster, but browsers offer it only to localhost and over HTTPS.
ENCODER_FACTORIES = {"zstd": create_zstd_encoder, "gzip": create_gzip_encoder}


class CompressionMiddleware:
    """Unlike Starlette's `GZipMiddleware`, it has zstd, and sends a job's headers before its first line exists."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        encode_chunk: ChunkEncoder | None = None

        async def send_compressed(message: Message) -> None:
            nonlocal encode_chunk
            if message["type"] == "http.response.start" and message["status"] != HTTPStatus.NO_CONTENT:
                encode_chunk = _negotiate_encoder(Headers(scope=scope), MutableHeaders(scope=message))
            elif message["type"] == "http.response.body" and encode_chunk:
                chunk, is_last = message.get("body", b""), not message.get("more_body", False)
                is_large = len(chunk) > MAX_INLINE_BYTES
                body = (
                    await run_in_threadpool(encode_chunk, chunk, is_last) if is_large else encode_chunk(chunk, is_last)
                )
                message = {**message, "body": body}
            await send(message)

        await self.app(scope, receive, send_compressed)


def _negotiate_encoder(request_headers: Headers, response_headers: MutableHeaders) -> ChunkEncoder | None:
    """Return the encoder for the response's body, if any, and update `response_headers` to match."""
    if response_headers.get("content-type") not in ("application/json", JSON_LINES_MEDIA_TYPE):
        return None
    if int(response_headers.get("content-length", MIN_COMPRESSED_BYTES)) < MIN_COMPRESSED_BYTES:
        return None
    response_headers.add_vary_header("Accept-Encoding")
    accepted_encodings = list_accepted_encodings(request_headers)
    for encoding, create_encoder in ENCODER_FACTORIES.items():
        if encoding in accepted_encodings:
            response_headers["content-encoding"] = encoding
            del response_headers["content-length"]
            return create_encoder()
    return None
