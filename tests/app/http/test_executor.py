"""Scheduling of HTTP requests, and the release of their slots and memory."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import Mock

import httpx2
import pytest

from streamglass.app.api.endpoints import generation
from streamglass.app.api.execution import ApiRequest
from streamglass.app.api.routes import training
from streamglass.app.core.sessions import create_session
from streamglass.app.http.dependencies import get_app_state
from streamglass.app.scheduling import limits, preemption, scheduler
from streamglass.app.scheduling.tasks import PreparationStep
from streamglass.model.interventions import rome
from streamglass.model.kernels import ops
from streamglass.model.kernels.preemption import allow_preemption
from tests.app.helpers import (
    EDIT,
    LESSON_EXPERIMENT,
    SOURCE_TEXT,
    TRAINING_TEXT,
    open_request,
    parse_json_lines,
    wait_until,
)
from tests.support.servers import OPERATOR_HEADERS

GENERATE_BODY = {"experiment": LESSON_EXPERIMENT, "max_tokens": 1}
MEAN_ABLATION = {"station": "decoder.0.ffn", "mode": "mean"}


@pytest.fixture
def live_server(start_live_server):
    return start_live_server()


def count_held_resources(state):
    """Return the interactive slots, the job slots and the reserved bytes."""
    scheduler, job_memory = state.scheduler, state.services.job_memory
    return scheduler.interactive_limiter.total_count, scheduler.job_limiter.total_count, job_memory.reserved_bytes


def test_full_queue_returns_503_with_retry_after_and_health_check_passes(client, monkeypatch):
    monkeypatch.setattr(get_app_state(client.app).scheduler.interactive_limiter, "max_total", 0)
    response = client.post("/api/run", json=LESSON_EXPERIMENT)
    assert (response.status_code, response.headers["retry-after"], response.json()["code"]) == (503, "1", "busy")
    assert client.get("/healthz").status_code == 200


def test_request_is_queued_once_as_typed_task_unless_it_needs_preparation(client, monkeypatch):
    scheduler = get_app_state(client.app).scheduler
    enqueue_task = Mock(wraps=scheduler._enqueue_task)
    monkeypatch.setattr(scheduler, "_enqueue_task", enqueue_task)

    def list_queued_tasks(path, body):
        enqueue_task.reset_mock()
        assert client.post(path, json=body, headers=OPERATOR_HEADERS).status_code == 200
        return [call.args[0] for call in enqueue_task.call_args_list]

    [task] = list_queued_tasks("/api/run", LESSON_EXPERIMENT | {"positions": False})
    assert (task.endpoint.path, task.body.positions, task.context.session.is_operator) == ("/api/run", False, True)
    patched = LESSON_EXPERIMENT | {"patches": [{"source": SOURCE_TEXT, "name": "decoder.0.ffn.write"}]}
    task_types = [type(task) for task in list_queued_tasks("/api/run", patched)]
    assert task_types == [ApiRequest, PreparationStep, PreparationStep, ApiRequest]
    assert len(list_queued_tasks("/api/loss", {"experiment": patched})) == 1


def test_preparation_yields_to_requests_and_stops_when_client_disconnects(live_server, monkeypatch):
    (url, state), executed_steps, finish_event = live_server, queue.SimpleQueue(), threading.Event()

    def repeat_step(model, batch, solver_state):
        executed_steps.put(solver_state.step)
        return replace(solver_state, step=rome.SOLVER_STEP_COUNT if finish_event.wait(0.01) else solver_state.step - 1)

    monkeypatch.setattr(rome, "_update_delta", repeat_step)
    try:
        with open_request(url, "/api/run", LESSON_EXPERIMENT | {"edits": [EDIT]}):
            executed_steps.get(timeout=30)
            assert httpx2.post(f"{url}/api/run", json=LESSON_EXPERIMENT, timeout=30).status_code == 200
        with pytest.raises(queue.Empty):
            for _ in range(1000):
                executed_steps.get(timeout=0.5)
        assert count_held_resources(state) == (0, 0, 0)
    finally:
        finish_event.set()


def test_job_yields_to_requests_and_is_released_when_client_disconnects(live_server, monkeypatch):
    (url, state), closed_event = live_server, threading.Event()

    def report_indefinitely(run, tokens):
        try:
            while True:
                yield {"step": 0}
        finally:
            closed_event.set()

    monkeypatch.setattr(generation, "_report_tokens", report_indefinitely)
    with httpx2.Client(base_url=url, timeout=60) as client:
        with client.stream("POST", "/api/generate", json=GENERATE_BODY) as response:
            lines = response.iter_lines()
            assert next(lines) == '{"step":0}'
            assert client.post("/api/run", json=LESSON_EXPERIMENT).status_code == 200
            assert not closed_event.is_set()
            assert state.scheduler.job_limiter.total_count == 1
            assert state.services.job_memory.reserved_bytes > 0
        assert closed_event.wait(60)
    wait_until(lambda: count_held_resources(state) == (0, 0, 0))


def test_job_is_released_when_client_disconnects_before_response_starts(live_server, monkeypatch):
    (url, state), started_event, resume_event, streams = live_server, threading.Event(), threading.Event(), []
    start_job = ApiRequest._start_job

    def start_job_and_block(request):
        streams.append(start_job(request))  # the reference prevents a release by reference counting
        started_event.set()
        resume_event.wait(60)
        return streams[0]

    monkeypatch.setattr(ApiRequest, "_start_job", start_job_and_block)
    with open_request(url, "/api/generate", GENERATE_BODY):
        assert started_event.wait(60)
    wait_until(lambda: count_held_resources(state)[:2] == (0, 0))
    assert state.services.job_memory.reserved_bytes > 0
    resume_event.set()
    wait_until(lambda: count_held_resources(state) == (0, 0, 0))


def test_training_is_released_when_route_fails_before_response_starts(live_server, monkeypatch):
    url, state = live_server
    set_session_cookie = Mock(side_effect=RuntimeError)  # its recorded call keeps the response alive
    monkeypatch.setattr(training, "set_session_cookie", set_session_cookie)
    assert httpx2.post(f"{url}/api/train", json={"text": TRAINING_TEXT}, timeout=60).status_code == 500
    wait_until(lambda: not state.services.trainings._trainings and count_held_resources(state) == (0, 0, 0))


def test_job_is_released_after_result_failure_and_rejection(live_server, monkeypatch):
    url, state = live_server

    def post_job(body):
        response = httpx2.post(f"{url}/api/generate", json=body, timeout=60)
        wait_until(lambda: count_held_resources(state) == (0, 0, 0))
        return response

    assert "result" in parse_json_lines(post_job(GENERATE_BODY))[-1]
    assert post_job(GENERATE_BODY | {"max_tokens": 10**6}).status_code == 413
    monkeypatch.setattr(generation.decoding, "decode_continuation", Mock(side_effect=RuntimeError))
    assert parse_json_lines(post_job(GENERATE_BODY))[-1]["error"]["code"] == "job_failed"


def test_job_waits_for_memory_without_worker_and_leaves_queue_on_disconnect(live_server):
    url, state = live_server
    budget = state.services.job_memory
    with ThreadPoolExecutor() as thread_pool, ExitStack() as reservations:
        for _ in range(4):
            reservations.enter_context(budget.reserve_bytes(budget.max_bytes // 4, create_session()))
        with open_request(url, "/api/generate", GENERATE_BODY):
            wait_until(lambda: len(budget._reservations) == 5)
        wait_until(lambda: len(budget._reservations) == 4)
        response = thread_pool.submit(httpx2.post, f"{url}/api/generate", json=GENERATE_BODY, timeout=60)
        wait_until(lambda: len(budget._reservations) == 5)
        assert httpx2.post(f"{url}/api/run", json=LESSON_EXPERIMENT, timeout=30).status_code == 200
        invalid_body = GENERATE_BODY | {"max_tokens": 10**6}
        assert httpx2.post(f"{url}/api/generate", json=invalid_body, timeout=30).status_code == 413
        assert not response.done()
    assert "result" in parse_json_lines(response.result())[-1]
    wait_until(lambda: count_held_resources(state) == (0, 0, 0) and not budget._reservations)


def test_job_is_rejected_if_memory_budget_stays_reserved_until_timeout(client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAIT_SECONDS", 0)
    budget = get_app_state(client.app).services.job_memory
    with ExitStack() as reservations:
        for _ in range(4):
            reservations.enter_context(budget.reserve_bytes(budget.max_bytes // 4, create_session()))
        assert client.post("/api/generate", json=GENERATE_BODY).status_code == 503
    assert client.post("/api/generate", json=GENERATE_BODY).status_code == 200


@pytest.mark.parametrize("query", ["", "?background=true"])
def test_training_above_memory_budget_is_not_excluded_by_its_own_upload(create_client, query):
    client = create_client(memory=0.05)
    result = client.fetch_json(f"train{query}", {"text": TRAINING_TEXT, "size": "small", "steps": 1})
    assert result["step"] == 1
    assert get_app_state(client.app).services.job_memory.reserved_bytes == 0


def test_small_job_is_accepted_while_another_session_has_reserved_whole_budget(client):
    budget = get_app_state(client.app).services.job_memory
    with budget.reserve_bytes(budget.max_bytes, create_session()):
        assert client.post("/api/generate", json=GENERATE_BODY).status_code == 200


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/api/leak", {}),
        ("/api/loss", {}),
        ("/api/generate", {"max_tokens": 2}),
        ("/api/next", {"position": 0, "experiment": {**LESSON_EXPERIMENT, "ablations": [MEAN_ABLATION]}}),
    ],
)
def test_long_request_yields_to_another_request(live_server, monkeypatch, path, fields):
    """The long request's first matrix product repeats until the short requests have their responses."""
    (url, _), started_event, finish_event = live_server, threading.Event(), threading.Event()
    monkeypatch.setattr(scheduler, "TIME_SLICE_SECONDS", 0)
    monkeypatch.setattr(preemption, "MAX_NESTED_SECONDS", 3600)

    def repeat_preemption_point():
        is_first_call = not started_event.is_set()
        started_event.set()
        allow_preemption()
        while is_first_call and not finish_event.wait(0.001):
            allow_preemption()

    monkeypatch.setattr(ops, "allow_preemption", repeat_preemption_point)
    body = {"experiment": LESSON_EXPERIMENT} | fields
    with ThreadPoolExecutor() as thread_pool:
        try:
            long_response = thread_pool.submit(httpx2.post, url + path, json=body, timeout=60)
            assert started_event.wait(60)
            # This needs the run that the paused request is computing, so it must be deferred.
            same_run_response = thread_pool.submit(httpx2.post, f"{url}/api/run", json=LESSON_EXPERIMENT, timeout=60)
            assert httpx2.post(f"{url}/api/run", json={"model": "tiny-gpt", "text": "The"}, timeout=30).is_success
            job_body = {"experiment": {"model": "tiny-gpt", "text": "The"}, "max_tokens": 2}
            assert "result" in parse_json_lines(httpx2.post(f"{url}/api/generate", json=job_body, timeout=30))[-1]
            assert not long_response.done()
        finally:
            finish_event.set()
        assert long_response.result().status_code == same_run_response.result().status_code == 200
