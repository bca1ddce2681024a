"""Execution of one HTTP request's tasks on the scheduler."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any

from fastapi import Request, Response

from streamglass.model import Refusal

from ..core.errors import build_busy_error
from ..scheduling.jobs import JobStream
from ..scheduling.preemption import TaskDeferredError
from ..scheduling.scheduler import Scheduler
from ..scheduling.tasks import JobCancellation, JobStep, LoadStep, PreparationStep, Task
from ..services.context import RequestContext
from .responses import build_job_response

MAX_ATTEMPTS = 4  # prepared values can be evicted from their cache before the request's next attempt
LOAD_POLL_SECONDS = 0.1  # while a request waits for memory, or another request executes the steps of its load

type JobStartTask = Task[JobStream | LoadStep | PreparationStep]


class ClientDisconnectedError(Refusal):
    """No client receives this error, so its message is not extracted for translation."""

    def __init__(self) -> None:
        super().__init__("client_left", "The client disconnected before its request was executed.")


class TaskExecutor:
    def __init__(self, request: Request, context: RequestContext, scheduler: Scheduler) -> None:
        self.context = context
        self._request, self._scheduler = request, scheduler
        self._latest_future: Future[Any] | None = None

    async def execute_task[Result](self, task: Task[Result | LoadStep | PreparationStep]) -> Result:
        """Return the result of `task`, and close `context` once no task of this request is running."""
        try:
            return await self._execute_with_preparation(task)
        finally:
            self._call_after_latest_task(lambda future: self.context.close())

    async def _execute_with_preparation[Result](self, task: Task[Result | LoadStep | PreparationStep]) -> Result:
        """Execute `task` at interactive priority. If it returns a load or a preparation, complete that and retry."""
        scheduler, session = self._scheduler, self.context.session
        for _ in range(MAX_ATTEMPTS):
            with scheduler.interactive_limiter.acquire_slot(session) as pending_count:
                outcome = await self._execute_interactive_task(task, pending_count)
                while isinstance(outcome, LoadStep):
                    while not await self._execute_interactive_task(outcome, pending_count):
                        await self._sleep_if_waiting()
                    outcome = await self._execute_interactive_task(task, pending_count)
            if not isinstance(outcome, PreparationStep):
                return outcome
            with scheduler.job_limiter.acquire_slot(session):
                while await self._wait_for_result(scheduler.submit_job_step(outcome)):
                    pass
        raise build_busy_error()

    async def _execute_interactive_task[Result](self, task: Task[Result], pending_count: int) -> Result:
        submit_task = self._scheduler.submit_interactive_task
        with suppress(TaskDeferredError):
            return await self._wait_for_result(submit_task(task, pending_count))
        return await self._wait_for_result(submit_task(task, pending_count, can_preempt=False))

    async def _sleep_if_waiting(self) -> None:
        if self.context.is_waiting():
            await asyncio.sleep(LOAD_POLL_SECONDS)

    def _call_after_latest_task(self, callback: Callable[[Future[Any]], None]) -> None:
        """Skip the latest task if it is still queued. If it is running, its worker calls `callback` when it ends."""
        if future := self._latest_future:
            self._latest_future = None  # `callback` references this executor, which would form a cycle
            future.cancel()
            future.add_done_callback(callback)

    async def _wait_for_result[Result](self, future: Future[Result]) -> Result:
        """If the client disconnects first, cancel `future`, which skips its task unless that is already running."""
        self._latest_future = future
        result = asyncio.wrap_future(future)
        watcher = asyncio.create_task(self._cancel_on_disconnect(result))
        try:
            return await result
        except asyncio.CancelledError:
            if watcher.done() and not watcher.cancelled():
                raise watcher.exception() or ClientDisconnectedError() from None
            raise
        finally:
            watcher.cancel()
            del future, result, watcher  # they reference any exception, whose traceback references this frame

    async def _cancel_on_disconnect(self, result: asyncio.Future[Any]) -> None:
        try:
            while (await self._request.receive())["type"] != "http.disconnect":
                pass
        finally:
            result.cancel()


class JobExecutor(TaskExecutor):
    """Call `close` when the response has ended or has failed to start. It releases everything that the job holds."""

    def __init__(self, request: Request, context: RequestContext, scheduler: Scheduler) -> None:
        super().__init__(request, context, scheduler)
        self._scope = ExitStack()
        self._stream: JobStream | None = None

    def close(self) -> None:
        self._scope.close()

    async def stream_job(self, task: JobStartTask) -> Response:
        """Start a job with `task`, which validates it so that an error gets its status, and stream its lines."""
        self._scope.enter_context(self._scheduler.job_limiter.acquire_slot(self.context.session))
        self._scope.callback(self._call_after_latest_task, self._release_job)
        self._stream = await self._execute_with_preparation(task)
        return build_job_response(self._generate_lines(self._stream))

    async def _generate_lines(self, stream: JobStream) -> AsyncIterator[bytes]:
        while not stream.is_closed:
            self._latest_future = self._scheduler.submit_job_step(JobStep(stream))
            if line := await asyncio.wrap_future(self._latest_future):
                yield line
            await self._sleep_if_waiting()
        self.close()  # frees the slot before the client can see the end of the response

    def _release_job(self, future: Future[Any]) -> None:
        """`future` is the latest task's. It has ended, which matters because a running generator cannot be closed."""
        # If the client disconnected while the job was starting, only the future has its stream.
        has_result = not future.cancelled() and future.exception() is None
        stream = self._stream or (future.result() if has_result else None)
        if isinstance(stream, JobStream) and not stream.is_closed:
            self._scheduler.submit_job_step(JobCancellation(stream))
        else:
            self.context.close()
