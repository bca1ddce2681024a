"""The loaded models, and the leases that keep them in memory.

A model counts against the limit from the start of its load until it is evicted, which requires that it has no lease.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from streamglass.model import Model, Refusal
from streamglass.model.analysis.jobs import Job

from ..core.errors import build_busy_error, copy_error

LOAD_STEP_BYTES = 16 << 20
MAX_WAIT_SECONDS = 60  # for memory, after which the request gets status 503


@dataclass(frozen=True)
class ModelSource:
    """One revision of a model. Sources with equal `model_id` and `revision` share one load."""

    model_id: str
    revision: str
    weight_bytes: int = field(compare=False)
    resident_bytes: int = field(compare=False)  # of the weights and the tokenizer
    start_load: Callable[[], Job[Model, int]] = field(compare=False)  # its progress is the bytes of weights read


@dataclass(eq=False)
class CacheSlot:
    """The memory that is reserved for one source, and the state of its load."""

    source: ModelSource
    lease_count: int = 0
    is_stale: bool = False  # its files have changed
    model: Model | None = None
    error: Refusal | None = None  # why the load failed
    loaded_bytes: int = 0
    load_job: Job[Model, int] | None = None
    load_lock: threading.Lock = field(default_factory=threading.Lock)

    def execute_load_step(self) -> None:
        """The caller holds `load_lock`. After an internal error, the next call restarts the load."""
        if self.error:
            raise copy_error(self.error)
        if self.model:
            return
        job, self.load_job = self.load_job or self.source.start_load(), None
        target_bytes = self.loaded_bytes + LOAD_STEP_BYTES
        try:
            while self.loaded_bytes <= target_bytes:
                self.loaded_bytes = next(job) or 0
            self.load_job = job
        except StopIteration as stop:
            self.model, self.loaded_bytes = stop.value, self.source.weight_bytes
        except Refusal as error:
            self.error = copy_error(error)
            raise


@dataclass(eq=False)
class ModelLease:
    """One request's claim on a model. It has no `slot` while it waits for memory, or after it is released."""

    source: ModelSource
    can_wait: bool  # False where nothing can release memory in the meantime: in a call with no event loop
    slot: CacheSlot | None = None
    is_waiting: bool = False  # the latest `advance_load` could do nothing, so the caller should sleep before the next
    start_time: float = field(default_factory=time.monotonic)

    @property
    def model(self) -> Model | None:
        return self.slot.model if self.slot else None

    @property
    def loaded_bytes(self) -> int:
        return self.slot.loaded_bytes if self.slot else 0

    @property
    def loads_in_one_step(self) -> bool:
        return self.source.weight_bytes <= LOAD_STEP_BYTES

    def advance_load(self) -> bool:
        """Execute one step of the load, unless another thread is doing so. Return whether the model is loaded."""
        if (slot := self.slot) is None:
            if not self.can_wait or time.monotonic() - self.start_time >= MAX_WAIT_SECONDS:
                raise build_busy_error()
            self.is_waiting = True
            return False
        has_lock = slot.load_lock.acquire(blocking=self.loads_in_one_step or not self.can_wait)
        if has_lock:
            try:
                slot.execute_load_step()
            finally:
                slot.load_lock.release()
        is_loaded = slot.model is not None
        self.is_waiting = not has_lock and not is_loaded
        return is_loaded


class ModelCache:
    """An LRU cache of `max_bytes`. `on_evict` receives each evicted model, and must drop all references to it.

    Leases that need memory are granted in order of arrival. The models that the first of them will evict get no new
    leases, so it waits only for requests that have already started.
    """

    def __init__(self, max_bytes: int, on_evict: Callable[[Model], None]) -> None:
        self.max_bytes, self._on_evict = max_bytes, on_evict
        self._slots: dict[ModelSource, CacheSlot] = {}  # least recently used first
        self._waiting_leases: list[ModelLease] = []
        self._lock = threading.Lock()

    @property
    def reserved_bytes(self) -> int:
        return sum(source.resident_bytes for source in list(self._slots))

    @contextmanager
    def acquire_lease(self, source: ModelSource, *, can_wait: bool = True) -> Iterator[ModelLease]:
        """Yield a lease at once. `source.resident_bytes` must not exceed `max_bytes`."""
        lease = ModelLease(source, can_wait)
        with self._lock:
            self._waiting_leases.append(lease)
            self._grant_leases()
        try:
            yield lease
        finally:
            self._release_lease(lease)

    def evict_stale_revisions(self, model_id: str, current_revision: str | None) -> None:
        """Evict every other revision of `model_id`, as soon as it has no lease."""
        with self._lock:
            for source, slot in list(self._slots.items()):
                if source.model_id == model_id:
                    slot.is_stale = source.revision != current_revision
                    self._evict_if_obsolete(slot)
            self._grant_leases()

    def _release_lease(self, lease: ModelLease) -> None:
        with self._lock:
            slot, lease.slot = lease.slot, None
            if slot:
                slot.lease_count -= 1
                self._evict_if_obsolete(slot)
            else:
                self._waiting_leases.remove(lease)
            self._grant_leases()

    def _grant_leases(self) -> None:
        victims: list[CacheSlot] = []  # those of the first lease that does not fit
        spare_bytes = 0  # the memory that later leases can take without delaying it
        for lease in self._waiting_leases:
            if lease.slot:
                continue
            source = lease.source
            if slot := self._slots.get(source):
                if slot not in victims:
                    self._assign_slot(slot, [lease])
                continue
            if not victims:
                victims, spare_bytes = self._free_memory(source.resident_bytes)
                if victims:
                    continue
            elif source.resident_bytes > spare_bytes:
                continue
            spare_bytes -= source.resident_bytes
            self._assign_slot(CacheSlot(source), [other for other in self._waiting_leases if other.source == source])
        self._waiting_leases = [lease for lease in self._waiting_leases if not lease.slot]

    def _assign_slot(self, slot: CacheSlot, leases: list[ModelLease]) -> None:
        self._slots[slot.source] = self._slots.pop(slot.source, slot)
        slot.lease_count += len(leases)
        for lease in leases:
            lease.slot = slot

    def _free_memory(self, byte_count: int) -> tuple[list[CacheSlot], int]:
        """Evict slots until `byte_count` fits, and return no victims.

        If a victim has leases, evict nothing. Return the victims, and the bytes that are free both now and after
        `byte_count` has replaced them.
        """
        free_bytes = self.max_bytes - self.reserved_bytes
        victims, spare_bytes = [], self.max_bytes - byte_count
        # Keep each slot that fits: those with leases first, then the most recently used.
        for slot in sorted(self._slots.values(), key=lambda slot: slot.lease_count > 0)[::-1]:
            if slot.source.resident_bytes <= spare_bytes:
                spare_bytes -= slot.source.resident_bytes
            else:
                victims.append(slot)
        if any(slot.lease_count for slot in victims):
            return victims, min(free_bytes, spare_bytes)
        for slot in victims:
            self._evict_slot(slot)
        return [], 0

    def _evict_if_obsolete(self, slot: CacheSlot) -> None:
        """A load that has failed, or that no request needs any more, is discarded too."""
        if not slot.lease_count and (slot.is_stale or not slot.model):
            self._evict_slot(slot)

    def _evict_slot(self, slot: CacheSlot) -> None:
        del self._slots[slot.source]
        if slot.model:
            self._on_evict(slot.model)
        slot.model = slot.load_job = None
