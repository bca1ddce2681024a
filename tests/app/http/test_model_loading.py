"""Loading and evicting models while a server handles other requests."""

import itertools
import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import httpx2
import pytest

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.api.endpoints import generation, runs
from streamglass.app.core.sessions import create_session
from streamglass.app.services import model_cache, model_registry
from streamglass.app.services.context import RequestContext
from streamglass.model.checkpoints.checkpoint import Checkpoint
from streamglass.model.checkpoints.native import save_checkpoint
from streamglass.model.interventions import rome
from tests.app.helpers import EDIT, EXAMPLE_REQUESTS, LESSON_EXPERIMENT, open_request, parse_json_lines, wait_until
from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config())
WEIGHT_BYTES = sum(weight.nbytes for weight in MODEL.weights.values())


@pytest.fixture
def server(start_live_server, tmp_path):
    """An HTTP client and the services of a server with the models `first` and `second`."""
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        save_checkpoint(MODEL, tmp_path / name)
    url, state = start_live_server(models=tmp_path)
    with httpx2.Client(base_url=url, timeout=60) as client:
        yield client, state.services


def post_run(client, model_id):
    return client.post("/api/run", json={"model": model_id, "text": "a"})


def count_leases(services):
    cache = services.model_cache
    return len(cache._waiting_leases) + sum(slot.lease_count for slot in list(cache._slots.values()))


def check_eviction_frees_model(services, model_id):
    """The cycle collector is disabled, so any remaining reference to the model fails this."""
    wait_until(lambda: not count_leases(services))
    context = RequestContext(services, create_session())
    reference = weakref.ref(context.get_model(model_id))
    context.close()
    services.model_cache.evict_stale_revisions(model_id, None)
    wait_until(lambda: reference() is None, timeout_seconds=10)


def test_load_reports_progress_in_bytes_and_is_skipped_for_loaded_model(server, monkeypatch):
    monkeypatch.setattr(model_cache, "LOAD_STEP_BYTES", 1000)
    client, _ = server
    *progress_lines, last_line = parse_json_lines(client.post("/api/models/first/load"))
    assert last_line == {"result": {"model": "first"}}
    assert progress_lines[-1] == {"done": WEIGHT_BYTES, "total": WEIGHT_BYTES}
    assert len(progress_lines) > 2
    assert all(0 < first["done"] <= second["done"] for first, second in itertools.pairwise(progress_lines))
    assert parse_json_lines(client.post("/api/models/first/load")) == [last_line]
    assert client.post("/api/models/unknown/load").status_code == 404


def test_load_is_shared_yields_to_other_requests_and_outlasts_its_first_client(server, monkeypatch):
    (client, services), finish_event, load_in_steps = server, threading.Event(), Checkpoint.load_in_steps
    assert post_run(client, "tiny-bert").is_success
    loaded_ids = []

    def load_slowly(checkpoint, model_id):
        loaded_ids.append(model_id)
        for step in itertools.takewhile(lambda _: not finish_event.wait(0.001), itertools.count()):
            yield 1000 * step
        return (yield from load_in_steps(checkpoint, model_id))

    monkeypatch.setattr(model_cache, "LOAD_STEP_BYTES", 100)
    monkeypatch.setattr(Checkpoint, "load_in_steps", load_slowly)
    with ThreadPoolExecutor() as thread_pool:
        try:
            with open_request(str(client.base_url), "/api/models/first/load", {}):
                wait_until(lambda: loaded_ids)
                responses = [thread_pool.submit(post_run, client, "first") for _ in range(2)]
                wait_until(lambda: count_leases(services) == 3)
            wait_until(lambda: count_leases(services) == 2)
            assert client.post("/api/run", json={"model": "tiny-bert", "text": "The cat"}).is_success
            assert not any(response.done() for response in responses)
        finally:
            finish_event.set()
        assert [response.result().status_code for response in responses] == [200, 200]
    assert loaded_ids == ["first"]


def test_request_waits_for_memory_that_job_holds(server, monkeypatch):
    (client, services), finish_event = server, threading.Event()
    services.model_cache.max_bytes = WEIGHT_BYTES

    def report_until_finished(run, tokens):
        while not finish_event.wait(0.001):
            yield None

    monkeypatch.setattr(generation, "_report_tokens", report_until_finished)
    inspect_checkpoint = Mock(wraps=model_registry.inspect_checkpoint)
    monkeypatch.setattr(model_registry, "inspect_checkpoint", inspect_checkpoint)
    body = {"experiment": {"model": "first", "text": "a"}, "max_tokens": 1}
    with ThreadPoolExecutor() as thread_pool, client.stream("POST", "/api/generate", json=body):
        try:
            response = thread_pool.submit(post_run, client, "second")
            wait_until(lambda: count_leases(services) == 2)
            # The dispatcher has no event loop in which to wait.
            assert dispatch_request("api/run", {"model": "second", "text": "a"}, services=services).status_code == 503
            assert (inspect_checkpoint.call_count, response.done()) == (1, False)
        finally:
            finish_event.set()
        assert response.result().status_code == 200


def test_evicted_model_is_freed_after_every_endpoint_and_after_errors(server, monkeypatch):
    client, services = server
    for path, body in EXAMPLE_REQUESTS.items():
        if isinstance(body, dict) and "lesson" in json.dumps(body):
            assert client.post(path, json=body).is_success
            if "position" in body:
                assert client.post(path, json=body | {"position": 99}).status_code == 422
    assert client.post("/api/generate", json={"experiment": LESSON_EXPERIMENT, "max_tokens": 10**6}).status_code == 413

    def raise_internal_error(run, baseline):
        raise RuntimeError

    monkeypatch.setattr(runs, "build_overview", raise_internal_error)
    assert client.post("/api/run", json=LESSON_EXPERIMENT).status_code == 500
    check_eviction_frees_model(services, "lesson")


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/run", LESSON_EXPERIMENT | {"edits": [EDIT]}),
        ("/api/edit", {"experiment": LESSON_EXPERIMENT, "edit": EDIT}),
    ],
)
def test_model_is_leased_until_task_of_disconnected_client_ends_and_then_freed(server, monkeypatch, path, body):
    (client, services), started_event, resume_event = server, threading.Event(), threading.Event()

    def block_step(model, batch, solver_state):
        started_event.set()
        resume_event.wait(60)
        return solver_state

    monkeypatch.setattr(rome, "_collect_negatives", block_step)
    with open_request(str(client.base_url), path, body):
        assert started_event.wait(60)
    assert client.get("/healthz").is_success
    assert count_leases(services) == 1
    resume_event.set()
    check_eviction_frees_model(services, "lesson")
