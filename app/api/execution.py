"""The execution of a validated request. The HTTP routes and `dispatch_request` share it."""

import hashlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

from streamglass.model import Experiment
from streamglass.model.experiments.encoding import count_longest_text

from ..core.serialization import serialize_metadata, serialize_result
from ..scheduling.jobs import JobStream
from ..scheduling.tasks import LoadStep, PreparationStep
from ..services.context import MemoryNotGrantedError, ModelNotLoadedError, RequestContext
from .declaration import Endpoint
from .schemas import ExperimentRequest


@dataclass(frozen=True)
class ApiRequest:
    """A scheduler task: `body` is validated for `endpoint`, and `context` has the session."""

    endpoint: Endpoint
    body: Any
    context: RequestContext

    @property
    def batch_key(self) -> str | None:
        return self.list_experiments()[0].model if self.endpoint.is_batched else None

    def execute(self) -> bytes | JobStream | LoadStep | PreparationStep:
        """Return the response, unless there are steps to execute first. A `JobStream` closes `context` when it ends."""
        try:
            if steps := self.get_preparation_steps():
                return PreparationStep(self.context.resources.enter_context(closing(_wrap_in_generator(steps))))
            return self.compute_response()
        except ModelNotLoadedError as error:
            return LoadStep(self.context.get_lease(error.model_id).advance_load)
        except MemoryNotGrantedError as error:
            return LoadStep(error.reservation.poll_grant)

    def list_experiments(self) -> list[Experiment]:
        """Return the experiments of `body`, the main one first. They all have the same model."""
        if isinstance(self.body, ExperimentRequest):
            return self.body.list_experiments()
        return [self.body] if isinstance(self.body, Experiment) else []

    def get_preparation_steps(self) -> Iterator[object] | None:
        """Return the steps that prepare patches, steering and edits, or None if there are none left."""
        run_cache = self.context.services.run_cache
        for experiment in self.list_experiments():
            if experiment.patches or experiment.edits or experiment.steering:
                model = self.context.get_model(experiment.model)
                if self.endpoint.is_cached and run_cache.has_response(model, self._compute_digest()):
                    return None
                if steps := run_cache.get_preparation_steps(model, experiment):
                    return steps
        return None

    def compute_response(self) -> bytes | JobStream:
        """Return the serialized JSON, or a started job, which the caller must exhaust or close."""
        if self.endpoint.is_job:
            return self._start_job()
        if self.endpoint.is_cached:
            model = self.context.get_model(self.list_experiments()[0].model)
            return self.context.services.run_cache.get_response(model, self._compute_digest(), self._compute_json)
        return self._compute_json()

    def _compute_json(self) -> bytes:
        result = self.endpoint.handler(self.body, self.context)
        return serialize_metadata(result) if self.endpoint.is_metadata else serialize_result(result)

    def _compute_digest(self) -> bytes:
        return hashlib.sha256(f"{self.endpoint.path} {self.body.model_dump()!r}".encode()).digest()

    def _start_job(self) -> JobStream:
        context = self.context
        job = self.endpoint.handler(self.body, context)
        if isinstance(self.body, ExperimentRequest):
            context.reserve_job_memory(self._estimate_job_bytes())
        resources = ExitStack()
        resources.callback(context.close)
        # With a changed mask, each step of a generation may run the whole text.
        batch_key = None if any(experiment.masks for experiment in self.list_experiments()) else self.batch_key
        return JobStream(job, resources, has_short_steps=context.uses_only_small_models(), batch_key=batch_key)

    def _estimate_job_bytes(self) -> int:
        """A job retains its run, and at most as much again for a second text or a KV cache."""
        experiment = self.body.experiment
        model = self.context.get_model(experiment.model)
        token_count = count_longest_text(model.encode_experiment(experiment)) + self.body.count_new_tokens()
        return 2 * model.estimate_run_bytes(token_count)


def _wrap_in_generator(steps: Iterator[object]) -> Generator[object]:
    """Closing the generator drops its reference to `steps`, and so to their model."""
    yield from steps
