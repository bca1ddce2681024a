"""A job's output as JSON Lines: progress lines, then one `{result}` or `{error}` line."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self, TypedDict

from streamglass.model.analysis.jobs import Job
from streamglass.model.errors import ErrorBody, Refusal

from ..core.serialization import serialize_result

logger = logging.getLogger("uvicorn.error")  # the server's log; without a server, it prints to stderr


class ResultLine[Result](TypedDict):
    """The last line of a job that succeeded."""

    result: Result


class ErrorLine(TypedDict):
    """The last line of a job that failed."""

    error: ErrorBody


def report_internal_error() -> ErrorLine:
    """Log the exception that is being handled, and return the line for the client."""
    logger.exception("A job failed")
    failure = Refusal("job_failed", "The job failed with an internal error. See the server's log.")
    return ErrorLine(error=failure.to_body())


class JobStream:
    """A started job, and the `resources` that it holds, such as a memory reservation.

    The resources are released before the last line is returned. To stop earlier, use `with` or call `close`.
    If the job `has_short_steps`, they may preempt a long task. With a `batch_key`, they may share a batch.
    """

    def __init__(
        self, job: Job[Any, Any], resources: ExitStack, *, has_short_steps: bool = False, batch_key: str | None = None
    ) -> None:
        self.is_closed, self.has_short_steps, self.batch_key = False, has_short_steps, batch_key
        self._job, self._resources = job, resources
        resources.callback(job.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[bytes]:
        """Execute the remaining steps on the calling thread, and yield their lines."""
        with self:
            while not self.is_closed:
                if line := self.execute_step():
                    yield line

    def close(self) -> None:
        self.is_closed = True
        self._resources.close()

    def execute_step(self) -> bytes:
        """Execute one step, and return its line, which is empty if the step reports nothing."""
        try:
            line = self._resume_job()
        except Refusal as error:
            line = ErrorLine(error=error.to_body())
        except Exception:  # status 200 has been sent, so only the last line can report the failure
            line = report_internal_error()
        return b"" if line is None else serialize_result(line)

    def _resume_job(self) -> object:
        try:
            return next(self._job)
        except StopIteration as stop:
            self.close()
            return ResultLine(result=stop.value)
        except BaseException:
            self.close()
            raise
