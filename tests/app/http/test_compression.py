"""The compression of JSON responses, decoded by the standard library."""

import asyncio
import json
import zlib
from compression import zstd

import pytest
from starlette.responses import Response

from streamglass.app.http.compression import MAX_INLINE_BYTES, CompressionMiddleware
from streamglass.app.http.responses import build_job_response
from tests.app.helpers import LESSON_EXPERIMENT

DECOMPRESSOR_FACTORIES = {"gzip": lambda: zlib.decompressobj(wbits=31), "zstd": zstd.ZstdDecompressor}


@pytest.mark.parametrize(
    ("accept_encoding", "expected"),
    [
        ("gzip, deflate, br, zstd", "zstd"),
        ("gzip, deflate", "gzip"),
        ("zstd; q=0.0, GZIP;q=0.5", "gzip"),
        ("gzip;q=0", None),
        ("br", None),
        ("", None),
    ],
)
def test_json_has_negotiated_encoding_and_same_content(client, accept_encoding, expected):
    plain = client.post("/api/run", json=LESSON_EXPERIMENT, headers={"accept-encoding": "identity"})
    with client.stream(
        "POST", "/api/run", json=LESSON_EXPERIMENT, headers={"accept-encoding": accept_encoding}
    ) as response:
        body = b"".join(response.iter_raw())
    assert (response.headers.get("content-encoding"), response.headers["vary"]) == (expected, "Accept-Encoding")
    if expected:
        assert len(body) < 0.7 * len(plain.content)
        body = DECOMPRESSOR_FACTORIES[expected]().decompress(body)
    assert body == plain.content


def test_small_response_is_not_compressed(client):
    assert "content-encoding" not in client.get("/api/server", headers={"accept-encoding": "gzip"}).headers


@pytest.mark.parametrize("encoding", DECOMPRESSOR_FACTORIES)
def test_job_line_is_decodable_before_next_is_computed(encoding):
    lines = [json.dumps(value).encode() + b"\n" for value in (1, list(range(MAX_INLINE_BYTES)), 3)]
    decompressor, received = DECOMPRESSOR_FACTORIES[encoding](), []

    async def generate_lines():
        for index, line in enumerate(lines):
            assert received == ["headers", *lines[:index]]
            yield line

    async def send(message):
        received.append(decompressor.decompress(message["body"]) if "body" in message else "headers")

    scope = {"type": "http", "asgi": {"spec_version": "2.4"}, "headers": [(b"accept-encoding", encoding.encode())]}
    asyncio.run(CompressionMiddleware(build_job_response(generate_lines()))(scope, None, send))
    assert received == ["headers", *lines, b""]
    assert decompressor.eof


def test_response_without_content_is_not_encoded():
    messages, scope = [], {"type": "http", "headers": [(b"accept-encoding", b"gzip")]}

    async def record_message(message):
        messages.append(message)

    response = Response(status_code=204, media_type="application/json")
    asyncio.run(CompressionMiddleware(response)(scope, None, record_message))
    assert (messages[0]["headers"], messages[1]["body"]) == ([(b"content-type", b"application/json")], b"")
