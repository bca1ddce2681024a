import gc
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from streamglass.app.scheduling import preemption
from streamglass.app.scheduling import scheduler as scheduler_module
from streamglass.app.scheduling.jobs import JobStream
from streamglass.app.scheduling.preemption import TaskDeferredError, defer_if_nested
from streamglass.app.scheduling.scheduler import Scheduler
from streamglass.app.scheduling.tasks import JobStep
from streamglass.model.kernels.preemption import allow_preemption
from tests.app.helpers import wait_until


@dataclass(frozen=True)
class FunctionTask:
    execute: Callable


@pytest.fixture
def blocked_scheduler():
    """A scheduler whose only worker is blocked until the event is set."""
    scheduler, unblock_event = Scheduler(1), threading.Event()
    scheduler.start_workers()
    scheduler.submit_interactive_task(FunctionTask(unblock_event.wait))
    yield scheduler, unblock_event
    unblock_event.set()
    scheduler.stop_workers()


@pytest.mark.parametrize("core_count", [1, 2, 3, 4, 6, 8, 19])
def test_scheduler_runs_backlog_in_parallel_without_exceeding_core_count(core_count):
    scheduler, running_names, total_thread_counts = Scheduler(core_count), set(), []
    blas = ThreadpoolController().select(user_api="blas").lib_controllers[0]
    barrier = threading.Barrier(scheduler.worker_count)

    def measure_thread_count(name, waits_for_barrier):
        running_names.add(name)
        thread_count = blas.get_num_threads()
        if waits_for_barrier:
            barrier.wait(30)
        total_thread_counts.append(len(running_names) * thread_count)
        assert blas.get_num_threads() == thread_count
        running_names.remove(name)
        return thread_count

    def submit_task(name, waits_for_barrier):
        return scheduler.submit_interactive_task(FunctionTask(partial(measure_thread_count, name, waits_for_barrier)))

    backlog = [submit_task(index, waits_for_barrier=True) for index in range(3 * scheduler.worker_count)]
    scheduler.start_workers()
    assert {future.result(30) for future in backlog} == {core_count // min(core_count, 4)}
    wait_until(lambda: not scheduler._running_count)
    single_task_thread_count = submit_task("single", waits_for_barrier=False).result(30)
    scheduler.stop_workers()
    assert single_task_thread_count == {6: 3}.get(core_count, min(core_count, 4))
    assert max(total_thread_counts) <= core_count


def test_scheduler_prioritizes_interactive_tasks_and_skips_canceled_tasks(blocked_scheduler, monkeypatch):
    monkeypatch.setattr(scheduler_module, "JOB_STEP_DELAY_SECONDS", 3600)
    (scheduler, unblock_event), order = blocked_scheduler, []
    job_step = scheduler.submit_job_step(FunctionTask(lambda: order.append("job step")))
    scheduler.submit_interactive_task(FunctionTask(lambda: order.append("canceled"))).cancel()
    scheduler.submit_interactive_task(FunctionTask(lambda: order.append("interactive")))
    unblock_event.set()
    job_step.result(30)
    assert order == ["interactive", "job step"]


def test_scheduler_prioritizes_session_with_fewer_queued_tasks(blocked_scheduler, monkeypatch):
    monkeypatch.setattr(scheduler_module, "SESSION_DELAY_SECONDS", 3600)
    (scheduler, unblock_event), order = blocked_scheduler, []
    task = FunctionTask(lambda: order.append("first session"))
    futures = [scheduler.submit_interactive_task(task, pending_count) for pending_count in range(3)]
    scheduler.submit_interactive_task(FunctionTask(lambda: order.append("second session")))
    unblock_event.set()
    futures[-1].result(30)
    assert order == ["first session", "second session", "first session", "first session"]


def test_worker_survives_failing_task(blocked_scheduler):
    scheduler, unblock_event = blocked_scheduler
    unblock_event.set()
    assert isinstance(scheduler.submit_interactive_task(FunctionTask(lambda: 1 / 0)).exception(30), ZeroDivisionError)
    assert scheduler.submit_interactive_task(FunctionTask(lambda: 7)).result(30) == 7


def test_exception_does_not_retain_variables_of_failed_task(blocked_scheduler):
    (scheduler, unblock_event), references = blocked_scheduler, []
    unblock_event.set()

    def fail_with_array():
        array = np.zeros(1)
        references.append(weakref.ref(array))
        try:
            return array[1]
        except IndexError:
            return array.missing_attribute

    error = scheduler.submit_interactive_task(FunctionTask(fail_with_array)).exception(30)
    gc.collect()
    assert references[0]() is None
    assert "in fail_with_array" in error.__notes__[0]


@pytest.fixture
def preemptible_scheduler(monkeypatch):
    """A scheduler whose only worker passes preemption points until the event is set."""
    monkeypatch.setattr(scheduler_module, "TIME_SLICE_SECONDS", 0)
    scheduler, finish_event = Scheduler(1), threading.Event()

    def compute_until_finished():
        with np.errstate(over="ignore"):
            while not finish_event.wait(0.001):
                allow_preemption()

    scheduler.start_workers()
    scheduler.submit_interactive_task(FunctionTask(compute_until_finished))
    yield scheduler, finish_event
    finish_event.set()
    scheduler.stop_workers()


def test_interactive_task_preempts_in_its_own_context_and_long_job_step_does_not(preemptible_scheduler):
    scheduler, _ = preemptible_scheduler
    job_step = scheduler.submit_job_step(FunctionTask(list))
    assert scheduler.submit_interactive_task(FunctionTask(np.geterr)).result(30)["over"] == "warn"
    assert not job_step.done()


@pytest.mark.parametrize("function", [allow_preemption, defer_if_nested])
def test_long_nested_task_is_deferred_until_worker_is_free(preemptible_scheduler, monkeypatch, function):
    monkeypatch.setattr(preemption, "MAX_NESTED_SECONDS", 0)
    (scheduler, finish_event), task = preemptible_scheduler, FunctionTask(function)
    assert isinstance(scheduler.submit_interactive_task(task).exception(30), TaskDeferredError)
    deferred = scheduler.submit_interactive_task(task, can_preempt=False)
    assert scheduler.submit_interactive_task(FunctionTask(lambda: 7)).result(30) == 7
    assert not deferred.done()
    finish_event.set()
    assert deferred.exception(30) is None


def test_short_job_step_preempts_and_is_never_aborted(preemptible_scheduler, monkeypatch):
    monkeypatch.setattr(preemption, "MAX_NESTED_SECONDS", 0)

    def run_job():
        allow_preemption()
        yield 7

    scheduler, _ = preemptible_scheduler
    with JobStream(run_job(), ExitStack(), has_short_steps=True) as stream:
        assert scheduler.submit_job_step(JobStep(stream)).result(30) == b"7\n"
