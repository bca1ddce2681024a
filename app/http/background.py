"""Streaming the lines of a background job to one HTTP client."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from ..core.sessions import Session
from ..scheduling.background import BackgroundJob
from ..scheduling.scheduler import Scheduler
from ..scheduling.tasks import JobStep
from .dependencies import get_app_state
from .responses import build_job_response

BackgroundParameter = Annotated[
    bool, Query(description="Continue after the client disconnects. The session can then rejoin the job.")
]


class JobFollower:
    """`scope` is closed when the response has ended or has failed to start."""

    def __init__(self, scheduler: Scheduler, scope: ExitStack) -> None:
        self.scope, self._scheduler = scope, scheduler

    def acquire_slot(self, session: Session) -> None:
        """Count this connection toward the limit on jobs. Call this before starting a job, since it can raise."""
        self.scope.enter_context(self._scheduler.job_limiter.acquire_slot(session))

    def execute_on_worker(self, step: JobStep) -> bytes:
        """The `StepExecutor` of a CPU-bound job. It blocks the job's thread."""
        return self._scheduler.submit_job_step(step).result()


def stream_background_job(job: BackgroundJob[Any], start_index: int = 0) -> Response:
    """Respond with the recorded lines of `job` from `start_index`, and then with each new line."""

    async def generate_lines(line_index: int) -> AsyncIterator[bytes]:
        while True:
            lines, next_change = job.read_output(line_index)
            line_index += len(lines)
            if lines:
                yield b"".join(lines)
            if next_change is None:
                return
            await asyncio.wrap_future(next_change)

    return build_job_response(generate_lines(start_index))


async def provide_job_follower(request: Request) -> AsyncIterator[JobFollower]:
    with ExitStack() as scope:
        yield JobFollower(get_app_state(request.app).scheduler, scope)


JobFollowerDependency = Annotated[JobFollower, Depends(provide_job_follower, scope="request")]
