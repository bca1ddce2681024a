"""Background jobs, renaming and quotas follow the session, on a loopback server whose clients share one address."""

from contextlib import ExitStack

import pytest

from tests.app.api.routes.test_background_downloads import DOWNLOAD_PATH, follow_download
from tests.app.api.routes.test_background_training import (
    SHORT_TRAINING,
    connect_client,
    fetch_lines,
    list_trainings,
    start_and_disconnect,
)
from tests.app.helpers import parse_error
from tests.support.mock_downloads import MockDownloads
from tests.support.ownership import train_model_id
from tests.support.servers import OPERATOR_HEADERS, run_server_thread


@pytest.fixture
def connect_sessions():
    """A function that returns two ordinary sessions and the operator's, on a new server with the given settings."""
    with ExitStack() as resources:

        def connect_sessions(**settings):
            url = resources.enter_context(run_server_thread(**settings))
            owner, other, operator = (resources.enter_context(connect_client(url)) for _ in range(3))
            operator.headers.update(OPERATOR_HEADERS)
            return owner, other, operator

        yield connect_sessions


def test_only_owner_and_operator_rename_model(connect_sessions):
    owner, other, operator = connect_sessions()
    path = f"/api/models/{train_model_id(owner)}/rename"
    error = parse_error(other.post(path, json={"title": "Other"}), 403)
    assert error["code"] == "not_yours" and "or the operator, can rename or delete it" in error["detail"]
    assert [client.post(path, json={"title": "New"}).status_code for client in (owner, operator)] == [204, 204]


def test_training_id_is_disclosed_only_to_its_session_and_suffices_to_stop_and_rejoin(connect_sessions):
    owner, other, operator = connect_sessions()
    model_id = start_and_disconnect(owner, idempotency_key="a")
    assert list_trainings(other) == list_trainings(operator) == []
    assert start_and_disconnect(other, idempotency_key="a") != model_id
    assert other.post(f"/api/train/{model_id}/stop").status_code == 204
    assert fetch_lines(other, model_id)[-1]["result"]["ending"] == "stopped"
    assert [model_id in client.get("/api/train").text for client in (owner, other, operator)] == [True, False, True]
    assert other.delete(f"/api/models/{model_id}").status_code == 403
    assert operator.delete(f"/api/models/{model_id}").status_code == 204
    assert list_trainings(owner) == []


def test_session_quota_applies_on_loopback_to_everyone_but_operator(connect_sessions):
    owner, other, operator = connect_sessions(quota=0.003)
    train_model_id(owner)
    assert owner.post("/api/train", json=SHORT_TRAINING, params={"background": True}).json()["code"] == "share_full"
    assert train_model_id(other) and train_model_id(operator)


def test_shared_server_allows_background_download_and_file_preview_only_for_operator(connect_sessions, monkeypatch):
    downloads = MockDownloads(monkeypatch)
    other, _, operator = connect_sessions(public_url="https://glass.example.org")
    try:
        with follow_download(operator, background=True):
            pass
        assert other.post(DOWNLOAD_PATH).status_code == other.delete(DOWNLOAD_PATH).status_code == 403
        assert [client.get("/api/downloads").json() for client in (other, operator)] == [[], ["gpt2"]]
    finally:
        downloads.finish_event.set()
    files = {"file": ("text.txt", SHORT_TRAINING["text"].encode())}
    assert [client.post("/api/train/preview", files=files).status_code for client in (other, operator)] == [403, 200]
