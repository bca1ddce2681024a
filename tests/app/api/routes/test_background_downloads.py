"""Downloads that several requests share, or that outlive their request."""

import json
from contextlib import contextmanager

import httpx2
import pytest

from tests.app.helpers import parse_error, wait_until
from tests.support.mock_downloads import MockDownloads
from tests.support.servers import run_server_thread

DOWNLOAD_PATH = "/api/models/gpt2/download"


@pytest.fixture
def downloads(monkeypatch):
    downloads = MockDownloads(monkeypatch)
    yield downloads
    downloads.finish_event.set()


@pytest.fixture
def clients():
    """Two sessions of one server."""
    with (
        run_server_thread(host="0.0.0.0", downloads=True) as url,
        httpx2.Client(base_url=url, timeout=60, trust_env=False) as client,
        httpx2.Client(base_url=url, timeout=60, trust_env=False) as other_client,
    ):
        yield client, other_client


@contextmanager
def follow_download(client, **params):
    """Yield the lines after the first."""
    with client.stream("POST", DOWNLOAD_PATH, params=params) as response:
        lines = map(json.loads, response.iter_lines())
        assert "done" in next(lines)
        yield lines


def test_background_download_outlives_its_request_and_later_requests_join_it(clients, downloads):
    client, other_client = clients
    with follow_download(client, background=True):
        pass
    assert (client.get("/api/downloads").json(), other_client.get("/api/downloads").json()) == (["gpt2"], [])
    with follow_download(other_client):
        pass
    with follow_download(client, background=True) as lines, follow_download(other_client) as other_lines:
        downloads.finish_event.set()
        assert list(lines)[-1] == list(other_lines)[-1] == {"result": {"model": "gpt2"}}
    assert (downloads.started_ids, downloads.canceled_ids) == (["gpt2"], [])
    assert client.get("/api/downloads").json() == []


def test_download_without_background_stops_when_its_client_disconnects(clients, downloads):
    with follow_download(clients[0]):
        pass
    wait_until(lambda: downloads.canceled_ids == ["gpt2"])


def test_download_stops_only_when_every_session_has_canceled(clients, downloads):
    client, other_client = clients
    with follow_download(client, background=True), follow_download(other_client, background=True) as lines:
        assert client.delete(DOWNLOAD_PATH).status_code == 204
        assert (client.get("/api/downloads").json(), other_client.get("/api/downloads").json()) == ([], ["gpt2"])
        other_client.delete(DOWNLOAD_PATH)
        assert list(lines)[-1]["error"]["code"] == "job_canceled"
    assert downloads.canceled_ids == ["gpt2"]
    with follow_download(client, background=True):
        assert downloads.started_ids == ["gpt2", "gpt2"]


def test_invalid_background_parameter_is_named(client):
    error = parse_error(client.post(DOWNLOAD_PATH, params={"background": "maybe"}), 422)
    assert (error["code"], error["params"]["field"]) == ("invalid_request", "background")
