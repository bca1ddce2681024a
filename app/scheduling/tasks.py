"""The units of work in the scheduler's queue. Each is a dataclass whose fields say what is requested."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from .jobs import JobStream


class Task[Result](Protocol):
    """The tasks below, and the requests of `api/`, which this layer cannot import."""

    def execute(self) -> Result: ...


@runtime_checkable
class BatchableTask(Protocol):
    @property
    def batch_key(self) -> str | None:
        """The id of the task's model, if the task is short enough to share a pass with others."""


@dataclass(frozen=True)
class PreparationStep:
    """The next of the slow `steps` that must precede a request, such as solving a ROME edit.

    A request that is not prepared returns this instead of its result.
    """

    steps: Iterator[object]

    def execute(self) -> bool:
        """Return False if no step was left."""
        return next(self.steps, None) is not None


@dataclass(frozen=True)
class LoadStep:
    """The next step of a model's load, or of a wait for memory. A request returns this instead of its result."""

    advance_load: Callable[[], bool]

    def execute(self) -> bool:
        """Return whether the request can be executed again."""
        return self.advance_load()


@dataclass(frozen=True)
class JobStep:
    """The next step of a job. Its result is that step's line."""

    stream: JobStream

    def execute(self) -> bytes:
        return self.stream.execute_step()


@dataclass(frozen=True)
class JobCancellation:
    """The cleanup of an unfinished job. It is a task because it can be slow: a training saves its best model."""

    stream: JobStream

    def execute(self) -> None:
        self.stream.close()
