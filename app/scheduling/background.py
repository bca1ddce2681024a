"""Jobs that run independently of any request. Their lines are recorded, so that clients can leave and rejoin."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import NamedTuple

from streamglass.model import Refusal

from ..core.serialization import serialize_result
from .jobs import ErrorLine, JobStream, report_internal_error
from .tasks import JobStep

RETENTION_SECONDS = 24 * 3600  # of a finished job's lines
MAX_RETAINED_BYTES = 16_000_000  # per registry

type StepExecutor = Callable[[JobStep], bytes]


class JobOutput(NamedTuple):
    lines: list[bytes]
    next_change: Future[None] | None  # completes when there are more lines; None after the last line


class BackgroundJob[Details]:
    """A job that runs until it ends or its last subscriber is removed. A subscriber is a session or a connection."""

    def __init__(self, details: Details, subscriber: Hashable) -> None:
        self.details, self.subscribers = details, {subscriber}
        self.finish_time: float | None = None
        self.line_count = self.byte_count = 0
        self._lines: list[bytes] = []
        self._next_change = _create_uncancelable_future()
        self._lock = threading.Lock()

    @property
    def is_running(self) -> bool:
        return self.finish_time is None and bool(self.subscribers)

    def read_output(self, start_index: int) -> JobOutput:
        with self._lock:
            return JobOutput(self._lines[start_index:], self._next_change if self.finish_time is None else None)

    def run_steps(self, stream: JobStream, execute_step: StepExecutor) -> None:
        """Execute `stream` and close it. Only the calling thread does either, so a running step is never closed."""
        last_line = serialize_result(ErrorLine(error=Refusal("job_canceled", "The job was canceled.").to_body()))
        try:
            with stream:
                while self.subscribers and not stream.is_closed:
                    line = execute_step(JobStep(stream))
                    if stream.is_closed:
                        last_line = line
                    elif line:
                        self._append_line(line)
        except BaseException:  # a Rust panic in the tokenizer is not an Exception
            last_line = serialize_result(report_internal_error())
        self._append_line(last_line, is_last=True)

    def _append_line(self, line: bytes, *, is_last: bool = False) -> None:
        with self._lock:
            self._lines.append(line)
            self.line_count, self.byte_count = self.line_count + 1, self.byte_count + len(line)
            self.finish_time = time.monotonic() if is_last else None
            change, self._next_change = self._next_change, _create_uncancelable_future()
        change.set_result(None)


class BackgroundJobRegistry[Details]:
    """The running jobs and the recently finished ones, by id. The caller limits the number of running jobs."""

    def __init__(self) -> None:
        self._jobs: dict[str, BackgroundJob[Details]] = {}  # oldest first
        self._lock = threading.Lock()

    def start_job(
        self, job_id: str, job: BackgroundJob[Details], stream: JobStream, execute_step: StepExecutor
    ) -> None:
        """Run `stream` as `job` on a new thread. It replaces any earlier job of `job_id`."""
        with self._lock:
            self._evict_finished_jobs()
            self._jobs.pop(job_id, None)
            self._jobs[job_id] = job
        threading.Thread(target=job.run_steps, args=[stream, execute_step], name="streamglass-job", daemon=True).start()

    def find_job(self, job_id: str) -> BackgroundJob[Details] | None:
        return self._jobs.get(job_id)

    def list_jobs(self, subscriber: Hashable) -> dict[str, BackgroundJob[Details]]:
        """Return the jobs of `subscriber` by id, newest first."""
        with self._lock:
            self._evict_finished_jobs()
            return {job_id: job for job_id, job in reversed(self._jobs.items()) if subscriber in job.subscribers}

    def remove_job(self, job_id: str) -> None:
        """Discard the lines of a finished job."""
        with self._lock:
            self._jobs.pop(job_id, None)

    def _evict_finished_jobs(self) -> None:
        retained_bytes = 0
        for job_id, job in reversed(list(self._jobs.items())):
            if job.finish_time is not None:
                retained_bytes += job.byte_count
                if retained_bytes > MAX_RETAINED_BYTES or time.monotonic() - job.finish_time > RETENTION_SECONDS:
                    del self._jobs[job_id]


def _create_uncancelable_future() -> Future[None]:
    """All clients wait for the same future, so one that disconnects must not cancel it."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future
