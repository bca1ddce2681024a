import json
import subprocess
import sys

import pytest

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.api.endpoints import ENDPOINTS
from streamglass.app.core.settings import Settings
from streamglass.app.services.container import Services
from tests.app.helpers import EXAMPLE_REQUESTS, LESSON_EXPERIMENT, MEDIA_REQUESTS, send_request
from tests.support.servers import OPERATOR_HEADERS

INVALID_REQUESTS = [
    ("/api/unknown", None),
    ("/api/run", None),
    ("/api/models", {}),
    ("/api/run", "{"),
    ("/api/run", []),
    ("/api/run", LESSON_EXPERIMENT | {"model": "\ud800"}),
    ("/api/run", LESSON_EXPERIMENT | {"color": "red"}),
    ("/api/run", LESSON_EXPERIMENT | {"text": "la " * 600}),
    ("/api/generate", {"experiment": 5, "max_tokens": 1}),
    ("/api/sweep", {"experiment": LESSON_EXPERIMENT, "position": 99, "token": 0}),
    ("/api/train/samples/xx", None),
    ("/api/lessons/unknown", None),
    ("/api/lesson-file", "# No settings"),
]

ISOLATED_SCRIPT = """
import _thread, json, sys, threading

def reject_call(*args, **kwargs):
    raise AssertionError("A thread or an event loop was created.")

threading.Thread.start = _thread.start_new_thread = reject_call
import asyncio
asyncio.BaseEventLoop.__init__ = reject_call
for name in ("fastapi", "starlette", "uvicorn", "anyio"):
    sys.modules[name] = None  # importing it raises

from streamglass.app.api.dispatch import dispatch_request

for url, body in json.load(sys.stdin).items():
    response = dispatch_request(url.removeprefix("/"), body)
    assert response.status_code == 200, response
    if not isinstance(response.content, bytes):
        *_, last_line = response.content
        assert "result" in json.loads(last_line), last_line
"""


@pytest.fixture(scope="module")
def client(create_client):
    """The operator's client, because `dispatch_request` executes as the operator."""
    client = create_client()
    client.headers.update(OPERATOR_HEADERS)
    return client


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    """Separate from the services of `client`, so that the two do not share a cache."""
    return Services(Settings(data=tmp_path_factory.mktemp("data")))


def read_content(response):
    return response.content if isinstance(response.content, bytes) else b"".join(response.content)


def test_examples_cover_every_endpoint():
    paths = [url.partition("?")[0] for url in EXAMPLE_REQUESTS | MEDIA_REQUESTS]
    assert [endpoint.path for endpoint in ENDPOINTS if not any(map(endpoint.path_pattern.fullmatch, paths))] == []


@pytest.mark.parametrize("url", EXAMPLE_REQUESTS)
def test_dispatcher_returns_same_bytes_as_http(client, services, url):
    response = dispatch_request(url, EXAMPLE_REQUESTS[url], services=services)
    assert (response.status_code, read_content(response)) == (
        200,
        send_request(client, url, EXAMPLE_REQUESTS[url]).content,
    )


@pytest.mark.parametrize(("url", "body"), INVALID_REQUESTS)
def test_dispatcher_returns_same_error_as_http(client, services, url, body):
    response, http_response = dispatch_request(url, body, services=services), send_request(client, url, body)
    assert http_response.is_client_error
    assert (response.status_code, response.content) == (http_response.status_code, http_response.content)


def test_dispatcher_accepts_undecoded_json(services):
    encoded, decoded = (
        dispatch_request("api/run", body, services=services)
        for body in (json.dumps(LESSON_EXPERIMENT), LESSON_EXPERIMENT)
    )
    assert encoded == decoded


def test_closing_job_releases_its_memory(services):
    with dispatch_request("api/sweep", EXAMPLE_REQUESTS["/api/sweep"], services=services).content:
        assert services.job_memory.reserved_bytes > 0
    assert services.job_memory.reserved_bytes == 0


def test_dispatcher_needs_no_web_framework_thread_or_event_loop(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMGLASS_DATA", str(tmp_path))
    process = subprocess.run(
        [sys.executable, "-c", ISOLATED_SCRIPT], input=json.dumps(EXAMPLE_REQUESTS), capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
