"""Nested tasks: short requests that a worker executes while its long task is paused at a preemption point.

A nested task cannot be paused in turn, since each paused task retains its memory. If it is long too, it is aborted
and executed again when a worker is free. An interactive task must therefore be safe to restart at any such point.
"""

import time
from collections.abc import Callable
from contextvars import Context, ContextVar

from streamglass.model.kernels.preemption import preemption_handler

from .tasks import JobStep, Task

MAX_NESTED_SECONDS = 0.5

_is_nested = ContextVar("is_nested", default=False)
batch_reservation_handler: ContextVar[Callable[[float], None] | None] = ContextVar("batch_reservation", default=None)


class TaskDeferredError(BaseException):
    """Aborts a nested or batched task. Like a cancellation, it passes through `except Exception`."""


def defer_if_nested() -> None:
    """Call this before work that is known to be long, so that a nested task is aborted before it spends any time."""
    if _is_nested.get():
        raise TaskDeferredError


def reserve_batch_capacity(fraction: float) -> None:
    """Reserve `fraction` of the current task's batch. If that does not fit beside the other tasks, abort this one."""
    if handler := batch_reservation_handler.get():
        handler(fraction)


def execute_nested_task[Result](task: Task[Result]) -> Result:
    """Execute `task` in an empty context, which has none of the paused task's state, such as `np.errstate`."""
    deadline = time.monotonic() + MAX_NESTED_SECONDS

    def check_deadline() -> None:
        if time.monotonic() >= deadline:
            raise TaskDeferredError

    context = Context()
    context.run(_is_nested.set, True)
    if not isinstance(task, JobStep):  # which cannot be restarted
        context.run(preemption_handler.set, check_deadline)
    return context.run(task.execute)
