"""The points at which a scheduler may pause a long computation to execute short ones.

Every matrix product with a weight is such a point, so a new analysis needs none of its own.
"""

from collections.abc import Callable
from contextvars import ContextVar

# A server's worker sets it for the duration of one task. The handler may raise to abort that task.
preemption_handler: ContextVar[Callable[[], None] | None] = ContextVar("preemption_handler", default=None)


def allow_preemption() -> None:
    """Call the current handler, if there is one. The caller must not hold a lock."""
    if handler := preemption_handler.get():
        handler()
