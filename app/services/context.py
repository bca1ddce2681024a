"""The context that a handler receives with its request body."""

from contextlib import ExitStack
from dataclasses import dataclass, field

from streamglass.model import Experiment, Model, Run
from streamglass.model.media.files import Media

from ..core.errors import build_busy_error
from ..core.sessions import Session
from ..scheduling.limits import MemoryReservation
from .container import Services
from .model_cache import ModelLease
from .model_registry import RegistryEntry


class ModelNotLoadedError(Exception):
    """Ends a handler whose model is not in memory. `ApiRequest` has the model loaded, and calls the handler again."""

    def __init__(self, model_id: str) -> None:
        super().__init__(model_id)
        self.model_id = model_id


class MemoryNotGrantedError(Exception):
    """Ends the start of a job whose `reservation` waits. `ApiRequest` starts the job again once it is granted."""

    def __init__(self, reservation: MemoryReservation) -> None:
        super().__init__(reservation)
        self.reservation = reservation


@dataclass(frozen=True)
class RequestContext:
    """A request sees one revision of each model, which stays in memory until `close`."""

    services: Services
    session: Session
    can_wait: bool = True  # whether the request may wait for others to release memory
    resources: ExitStack = field(default_factory=ExitStack, init=False, repr=False)
    _entries: dict[str, RegistryEntry] = field(default_factory=dict, init=False, repr=False)
    _leases: dict[str, ModelLease] = field(default_factory=dict, init=False, repr=False)
    _reservations: list[MemoryReservation] = field(default_factory=list, init=False, repr=False)  # at most one

    def close(self) -> None:
        """Release `resources`, which include the leases. No task of this request may be running."""
        self.resources.close()

    def get_entry(self, model_id: str) -> RegistryEntry:
        if model_id not in self._entries:
            self._entries[model_id] = self.services.models.get_entry(model_id, is_operator=self.session.is_operator)
        return self._entries[model_id]

    def get_media(self, media_id: str) -> Media:
        return self.services.media.get_media(media_id, self.session)

    def get_lease(self, model_id: str) -> ModelLease:
        if model_id not in self._leases:
            source = self.services.models.build_source(self.get_entry(model_id))
            lease_scope = self.services.model_cache.acquire_lease(source, can_wait=self.can_wait)
            self._leases[model_id] = self.resources.enter_context(lease_scope)
        return self._leases[model_id]

    def reserve_job_memory(self, byte_count: int) -> None:
        """Reserve `byte_count` until `close`. Raise `MemoryNotGrantedError` until it is granted."""
        if not self._reservations:
            reservation_scope = self.services.job_memory.request_bytes(byte_count, self.session)
            self._reservations.append(self.resources.enter_context(reservation_scope))
        [reservation] = self._reservations
        if not reservation.is_granted:
            raise MemoryNotGrantedError(reservation) if self.can_wait else build_busy_error()

    def is_waiting(self) -> bool:
        """Return whether a load or a job waits for memory, or a load for another thread."""
        is_load_waiting = any(lease.is_waiting for lease in self._leases.values())
        return is_load_waiting or not all(reservation.is_granted for reservation in self._reservations)

    def uses_only_small_models(self) -> bool:
        return bool(self._leases) and all(lease.loads_in_one_step for lease in self._leases.values())

    def get_model(self, model_id: str) -> Model:
        """Return the model. Raise `ModelNotLoadedError` if its load needs steps of its own."""
        lease = self.get_lease(model_id)
        if not lease.model and lease.loads_in_one_step:
            lease.advance_load()
        if not (model := lease.model):
            raise ModelNotLoadedError(model_id)
        return model

    def get_run(self, experiment: Experiment) -> Run:
        """Return the run of `experiment`, executing it unless it is cached."""
        return self.services.run_cache.get_run(self.get_model(experiment.model), experiment, self.session)
