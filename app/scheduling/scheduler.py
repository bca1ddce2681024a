"""The priority queue and worker threads that execute all of a server's computation."""

import heapq
import itertools
import math
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from streamglass.model import Refusal
from streamglass.model.kernels.allocator import heap_reserve
from streamglass.model.kernels.preemption import preemption_handler

from .batching import LockstepBatch, Member
from .limits import ConcurrencyLimiter
from .preemption import TaskDeferredError, execute_nested_task
from .tasks import BatchableTask, JobStep, Task

MAX_BLAS_THREADS = 4  # per task: a small model's matrices gain little from more
MAX_WORKERS = 4  # they contend for the GIL
JOB_STEP_DELAY_SECONDS = 2.0  # how long later interactive tasks may overtake a job step
SESSION_DELAY_SECONDS = 0.1  # the same for an interactive task, per pending task of its own session
IDLE_DELAY_SECONDS = 0.01
TIME_SLICE_SECONDS = 0.1  # how long a task runs before it can be preempted, and how long a preemption starts tasks


class QueueEntry(NamedTuple):
    due_time: float  # the priority: an idle worker does not wait for it
    sequence_number: int
    task: Task[Any]
    future: Future[Any]
    can_preempt: bool
    batch_key: str | None  # tasks with the same key can share a batch


class Scheduler:
    """Executes tasks in order of due time. Running tasks × BLAS threads never exceeds `core_count`.

    A single task finishes soonest on many BLAS threads, and a backlog finishes soonest in parallel on few. The BLAS
    thread count is process-wide and affects rounding, so it is constant during a *phase*: a leader worker sets it,
    other workers may join, and the phase ends when no task is running.

    A task that exceeds its time slice executes the queued short tasks at its preemption points, as nested tasks.
    A task with a batch key starts at once, and the queued tasks with that key join it in a `LockstepBatch`.
    """

    def __init__(self, core_count: int, max_workers: int = MAX_WORKERS) -> None:
        self.worker_count = max(1, min(core_count, max_workers, MAX_WORKERS))
        self.interactive_limiter = ConcurrencyLimiter(max_total=512, max_per_session=32)
        self.job_limiter = ConcurrencyLimiter(max_total=128, max_per_session=6)
        self._core_count = core_count
        self._base_concurrency = min(math.ceil(core_count / MAX_BLAS_THREADS), self.worker_count)  # with no backlog
        self._concurrency = 0  # the maximum of running tasks in this phase; 0 between phases
        self._running_count = 0
        self._is_stopping = False
        self._queue: list[QueueEntry] = []
        self._sequence_numbers = itertools.count()
        self._condition = threading.Condition(threading.Lock())
        self._blas = ThreadpoolController().select(user_api="blas")

    def start_workers(self) -> None:
        for _ in range(self.worker_count):
            threading.Thread(target=self._run_worker, name="streamglass-worker", daemon=True).start()

    def stop_workers(self) -> None:
        """Let the workers exit once the queue is empty."""
        with self._condition:
            self._is_stopping = True
            self._condition.notify_all()

    def submit_interactive_task[Result](
        self, task: Task[Result], pending_count: int = 0, *, can_preempt: bool = True
    ) -> Future[Result]:
        """Queue `task`, whose session has `pending_count` other tasks. Canceling the future skips a queued task.

        If the future raises `TaskDeferredError`, submit `task` again with `can_preempt=False`.
        """
        batch_key = task.batch_key if can_preempt and isinstance(task, BatchableTask) else None
        return self._enqueue_task(task, pending_count * SESSION_DELAY_SECONDS, can_preempt, batch_key)

    def submit_job_step[Result](self, task: Task[Result]) -> Future[Result]:
        """Queue `task` at low priority."""
        if isinstance(task, JobStep):
            return self._enqueue_task(task, JOB_STEP_DELAY_SECONDS, task.stream.has_short_steps, task.stream.batch_key)
        return self._enqueue_task(task, JOB_STEP_DELAY_SECONDS, can_preempt=False, batch_key=None)

    def _enqueue_task[Result](
        self, task: Task[Result], delay_seconds: float, can_preempt: bool, batch_key: str | None
    ) -> Future[Result]:
        future: Future[Result] = Future()
        with self._condition:
            due_time = time.monotonic() + delay_seconds
            entry = QueueEntry(due_time, next(self._sequence_numbers), task, future, can_preempt, batch_key)
            heapq.heappush(self._queue, entry)
            if not self._concurrency or self._running_count < self._concurrency:
                self._condition.notify()
        return future

    def _has_backlog(self) -> bool:
        """Return whether the running tasks and the queued tasks that are due exceed the base concurrency."""
        now = time.monotonic()
        return self._running_count + sum(entry.due_time <= now for entry in self._queue) > self._base_concurrency

    def _can_join_phase(self) -> bool:
        """With a backlog, no task joins a phase of base concurrency, so that it ends and a wider one can start."""
        has_capacity = bool(self._queue) and 0 < self._running_count < self._concurrency
        return has_capacity and (self._concurrency == self.worker_count or not self._has_backlog())

    def _run_worker(self) -> None:
        with self._condition:
            while self._queue or not self._is_stopping:
                if self._queue and not self._concurrency:
                    self._lead_phase()
                elif self._can_join_phase():
                    self._execute_next_task()
                elif heap_reserve.is_pending and not self._concurrency:
                    self._prefault_when_idle()
                else:
                    self._condition.wait()
            self._condition.notify_all()

    def _prefault_when_idle(self) -> None:
        """The delay leaves the cores to the response that is being sent. A new task ends the work within 1 MB."""
        if self._condition.wait(IDLE_DELAY_SECONDS) or self._concurrency:
            return
        self._condition.release()
        try:
            for _ in heap_reserve.prefault_pages():
                if self._queue or self._concurrency:
                    break
        finally:
            self._condition.acquire()

    def _lead_phase(self) -> None:
        """threadpoolctl requires the thread that set a limit to restore it, so the leader stays until the end."""
        self._concurrency = self.worker_count if self._has_backlog() else self._base_concurrency
        with self._blas.limit(limits=min(self._core_count // self._concurrency, MAX_BLAS_THREADS)):
            self._execute_next_task()
            while self._running_count:
                if self._can_join_phase():
                    self._execute_next_task()
                else:
                    self._condition.wait()
        self._concurrency = 0

    def _execute_next_task(self) -> None:
        """The caller holds the lock, which is released while the task runs."""
        entry = heapq.heappop(self._queue)
        self._running_count += 1
        if self._can_join_phase():
            self._condition.notify()
        self._condition.release()
        self._execute_preemptible_entry(entry)
        self._condition.acquire()
        self._running_count -= 1
        if self._concurrency > 1 and not self._running_count:
            self._condition.notify_all()

    def _execute_preemptible_entry(self, first_entry: QueueEntry) -> None:
        next_preemption_time = time.monotonic() + TIME_SLICE_SECONDS
        batch_key = first_entry.batch_key
        batch = LockstepBatch(partial(self._take_batch_member, batch_key))

        def can_preempt(entry: QueueEntry) -> bool:
            """A task that could join the next batch waits for it, unless this batch is one long task."""
            return entry.can_preempt and (not batch_key or entry.batch_key != batch_key or batch.is_exclusive)

        def execute_queued_tasks() -> None:
            nonlocal next_preemption_time
            if not self._queue or (start_time := time.monotonic()) < next_preemption_time:
                return
            while entry := self._pop_entry(can_preempt):
                _complete_future(entry, execute_nested_task)
                if time.monotonic() - start_time >= TIME_SLICE_SECONDS:
                    break
            end_time = time.monotonic()
            next_preemption_time = end_time + (end_time - start_time)  # the task keeps at least half of the time

        with preemption_handler.set(execute_queued_tasks):
            if batch_key:
                batch.execute(partial(_complete_future, first_entry))
            else:
                _complete_future(first_entry)

    def _take_batch_member(self, batch_key: str | None) -> Member | None:
        """A queued task is left to a worker that is about to start it, since both workers then have a batch."""
        if not self._queue or self._running_count < self._concurrency == self.worker_count:
            return None
        entry = self._pop_entry(lambda entry: entry.batch_key == batch_key)
        return partial(_complete_future, entry) if entry else None

    def _pop_entry(self, is_eligible: Callable[[QueueEntry], bool]) -> QueueEntry | None:
        with self._condition:
            if entry := min(filter(is_eligible, self._queue), default=None):
                self._queue.remove(entry)
                heapq.heapify(self._queue)
            return entry


def _complete_future(entry: QueueEntry, execute_task: Callable[[Task[Any]], Any] = methodcaller("execute")) -> None:
    """An exception loses its frames, which would keep their models and runs alive in a cycle with the future."""
    if not entry.future.set_running_or_notify_cancel():
        return
    try:
        entry.future.set_result(execute_task(entry.task))
    except BaseException as error:  # a Rust panic in the tokenizer is not an Exception
        if not isinstance(error, Refusal | TaskDeferredError):
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
        if isinstance(error, AttributeError):
            error.obj = None
        error.__traceback__ = error.__cause__ = error.__context__ = None
        entry.future.set_exception(error)
