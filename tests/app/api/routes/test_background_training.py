"""Trainings that outlive their request, and servers that share or exhaust `--data`."""

import errno
import json
import os
import signal
from contextlib import contextmanager

import httpx2
import pytest

from streamglass.app.services.trainings import MAX_CONCURRENT_TRAININGS
from streamglass.model.training.samples import generate_sample_text
from tests.app.helpers import SHORT_TRAINING_OPTIONS, TRAINING_TEXT, parse_error, parse_json_lines, wait_until
from tests.support.servers import STREAMGLASS_COMMAND, run_server_process, run_server_thread

SHORT_TRAINING = {"text": TRAINING_TEXT, **SHORT_TRAINING_OPTIONS}
LONG_TRAINING = {"text": generate_sample_text("en").text[:30_000], "size": "small", "seconds": 600}
SHARED_SERVER_SETTINGS = {"host": "0.0.0.0", "training": True}


def connect_client(url):
    return httpx2.Client(base_url=url, timeout=120, trust_env=False)


@contextmanager
def run_shared_server(**settings):
    with run_server_thread(**SHARED_SERVER_SETTINGS, **settings) as url, connect_client(url) as client:
        yield client


def start_and_disconnect(client, body=LONG_TRAINING, **params):
    """Start a background training, and return its model's id after its first evaluation."""
    with client.stream("POST", "/api/train", json=body, params={"background": True, **params}) as response:
        assert response.status_code == 200
        lines = map(json.loads, response.iter_lines())
        model_id = next(lines)["model"]
        next(line for line in lines if "sample" in line)
        return model_id


def fetch_lines(client, model_id):
    return parse_json_lines(client.get(f"/api/train/{model_id}/progress"))


def list_trainings(client):
    return [(training["id"], training["running"]) for training in client.get("/api/train").json()["trainings"]]


def fail_disk_writes(monkeypatch, directory):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(directory))

    monkeypatch.setattr(os, "fsync", raise_disk_full)


def test_background_training_outlives_its_request_and_is_rejoined_from_first_line():
    with run_shared_server() as client:
        model_id = start_and_disconnect(client, SHORT_TRAINING | {"steps": 20})
        wait_until(lambda: list_trainings(client) == [(model_id, False)])
        ids, plan_line, *progress_lines, last_line = fetch_lines(client, model_id)
        assert (ids["model"], plan_line["plan"]["characters"]) == (model_id, 1500)
        assert [line["step"] for line in progress_lines if "sample" in line] == [0, 6, 12, 18, 20]
        assert last_line["result"]["ending"] == "finished"
        with connect_client(client.base_url) as other_client:
            assert list_trainings(other_client) == []
        client.delete(f"/api/models/{model_id}")
        assert list_trainings(client) == []
        assert parse_error(client.get(f"/api/train/{model_id}/progress"), 404)["code"] == "unknown_training"


def test_repeated_idempotency_key_joins_training():
    with run_shared_server() as client:
        model_id = start_and_disconnect(client, idempotency_key="a")
        assert start_and_disconnect(client, idempotency_key="a") == model_id
        assert list_trainings(client) == [(model_id, True)]


def test_unattended_trainings_keep_limits_on_number_and_duration():
    with run_shared_server() as client:
        model_id = start_and_disconnect(client, LONG_TRAINING | {"seconds": 0.3})
        wait_until(lambda: list_trainings(client) == [(model_id, False)])
        assert fetch_lines(client, model_id)[-1]["result"]["ending"] == "finished"
        for _ in range(MAX_CONCURRENT_TRAININGS):
            start_and_disconnect(client)
            assert client.post("/api/train", json=SHORT_TRAINING, params={"background": True}).status_code == 503
            client.cookies.clear()
        assert client.post("/api/train", json=SHORT_TRAINING, params={"background": True}).status_code == 503


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_unattended_training_is_saved_on_sigterm_and_reported_lost_after_crash(create_client, tmp_path, signal_number):
    command = [STREAMGLASS_COMMAND, "serve", "--port", "0", "--training", "--data", tmp_path]
    with run_server_process(command) as (process, url), connect_client(url) as client:
        model_id = start_and_disconnect(client)
        process.send_signal(signal_number)
        process.wait(60)
    client = create_client(data=tmp_path, quota=0.0006, training=True)  # fits one model
    if signal_number == signal.SIGTERM:
        assert fetch_lines(client, model_id)[-1]["result"]["ending"] == "stopped"
    else:
        assert parse_error(client.get(f"/api/train/{model_id}/progress"), 404)["code"] == "unknown_training"
        model_id = client.fetch_json("train", SHORT_TRAINING)["model"]
    assert [path.name for path in (tmp_path / "trained").iterdir()] == [model_id]


def test_servers_with_one_data_directory_share_quota_and_stop_requests(tmp_path):
    with (
        run_shared_server(data=tmp_path, quota=0.001) as first_client,
        run_shared_server(data=tmp_path, quota=0.001) as second_client,
    ):
        clients = [first_client, second_client]
        model_ids = [start_and_disconnect(client) for client in clients]
        for client in clients:
            client.cookies.clear()
            assert parse_error(client.post("/api/train", json=LONG_TRAINING), 413)["code"] == "quota_full"
        for model_id, client, other_client in zip(model_ids, clients, reversed(clients), strict=True):
            assert other_client.get(f"/api/train/{model_id}/progress").status_code == 503
            assert other_client.post(f"/api/train/{model_id}/stop").status_code == 204
            last_line = fetch_lines(client, model_id)[-1]
            assert last_line["result"]["ending"] == "stopped"
            assert fetch_lines(other_client, model_id) == [last_line]
    assert 600_000 < sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) <= 1_000_000


def test_full_disk_is_rejected_before_training_without_server_path(create_client, tmp_path, monkeypatch):
    client = create_client(data=tmp_path, **SHARED_SERVER_SETTINGS)
    fail_disk_writes(monkeypatch, tmp_path)
    response = client.post("/api/train", json=SHORT_TRAINING)
    assert parse_error(response, 422)["params"] == {"folder": "--data", "reason": "No space left on device"}
    assert tmp_path.name not in response.text
    assert list((tmp_path / "trained").iterdir()) == []


def test_failed_save_of_unattended_training_is_logged_and_reported_on_rejoin(tmp_path, monkeypatch):
    messages = []
    monkeypatch.setattr("streamglass.app.services.trained_models.logger.error", lambda *args: messages.append(args))
    with run_shared_server(data=tmp_path) as client:
        model_id = start_and_disconnect(client)
        fail_disk_writes(monkeypatch, tmp_path)
        client.post(f"/api/train/{model_id}/stop")
        wait_until(lambda: list_trainings(client) == [(model_id, False)])
        error = fetch_lines(client, model_id)[-1]["error"]
    assert error["code"] == "cannot_write"
    assert tmp_path.name not in json.dumps(error)
    assert tmp_path.name in str(messages[0][1])
