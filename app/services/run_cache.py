"""The cache of runs and serialized responses. It only saves time: any entry can be recomputed from its request."""

import math
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from typing import cast

from cachetools import LRUCache

from streamglass.model import Experiment, Model, Run
from streamglass.model.experiments.encoding import TokenIds, count_longest_text
from streamglass.model.interventions.plan import get_preparation_steps
from streamglass.model.kernels.allocator import heap_reserve
from streamglass.model.kernels.preemption import allow_preemption
from streamglass.model.runs.execution import execute_runs
from streamglass.model.runs.prefix_reuse import find_longest_prefix
from streamglass.model.transformer import cost

from ..core.sessions import Session
from ..scheduling.preemption import defer_if_nested, reserve_batch_capacity

OBJECT_OVERHEAD_BYTES = 400  # per array or response: a large fraction of a small model's run
MAX_NESTED_RUN_FLOPS = 2.5e10  # at two per parameter and token: GPT-2 on 100 tokens
MAX_BATCH_FLOPS = 1.6e10  # GPT-2 on 64 tokens. A larger batch has little more throughput, and delays its tasks
LARGE_RUN_BYTES = 2 << 20  # GPT-2 on 8 tokens
MIN_SHARED_ARRAY_BYTES = 256 << 10
MAX_RECENT_RUN_COUNT = 16  # per session
MAX_SESSION_COUNT = 1024
WAIT_INTERVAL_SECONDS = 0.01  # between the preemption points of a thread that waits for another's result

type CacheKey = tuple[Model, str | bytes]  # with the repr of an experiment, or the digest of a request


def _build_run_key(model: Model, experiment: Experiment) -> CacheKey:
    return model, repr(experiment)


def _measure_media_arrays(entry: Run | bytes) -> dict[int, int]:
    """Return the size, by address, of each large array of a media run. Runs of one file share most of them."""
    if isinstance(entry, bytes) or not entry.config.media:
        return {}
    arrays = (*entry.tensors.values(), *entry.prefix_state.values())
    return {array.ctypes.data: array.nbytes for array in arrays if array.nbytes >= MIN_SHARED_ARRAY_BYTES}


def _estimate_entry_bytes(entry: Run | bytes, min_large_run_bytes: int) -> int:
    """Other arrays than those of `_measure_media_arrays` count in every run that shares them."""
    if isinstance(entry, bytes):
        return len(entry) + OBJECT_OVERHEAD_BYTES
    array_count = len(entry.tensors) + len(entry.thumbnails) + len(entry.prefix_state)
    byte_count = entry.nbytes + OBJECT_OVERHEAD_BYTES * array_count + 4 * len(repr(entry.experiment))
    own_byte_count = byte_count - sum(_measure_media_arrays(entry).values())
    return max(own_byte_count, min_large_run_bytes) if byte_count >= LARGE_RUN_BYTES else own_byte_count


class RunCache:
    """An LRU cache of `max_bytes`. Concurrent lookups of one key compute its value once.

    A run that would need more than `max_run_bytes` while it executes is rejected. At most `max_large_run_count`
    large runs are held, so that new ones soon reuse their memory: in a virtual machine, fresh pages can take a quarter
    of a short run's time.

    A user cannot shorten the fixed input of a model that reads media. Its runs may therefore exceed `max_run_bytes`,
    up to the share of all `worker_count` workers, and such runs execute one at a time.

    A new run reuses a prefix only of its own session's recent runs. Otherwise the response time would reveal another
    visitor's text, token by token. Clients without a cookie count as one session.
    """

    def __init__(
        self, max_bytes: int, max_run_bytes: int, max_large_run_count: int = 256, worker_count: int = 1
    ) -> None:
        self._max_media_run_bytes = max_run_bytes * worker_count
        self._oversized_run_lock = threading.Lock()
        self._max_run_bytes = max_run_bytes
        get_size = partial(_estimate_entry_bytes, min_large_run_bytes=max_bytes // max_large_run_count)
        self._entries: LRUCache[CacheKey, Run | bytes] = LRUCache(max_bytes, getsizeof=get_size)
        self._recent_runs: LRUCache[str, list[weakref.ref[Run]]] = LRUCache(MAX_SESSION_COUNT)  # by cookie
        self._reserved_bytes = 0
        self._media_arrays: dict[CacheKey, dict[int, int]] = {}  # by run, the result of `_measure_media_arrays`
        self._computing_threads: dict[CacheKey, int] = {}
        self._condition = threading.Condition()

    def get_run(self, model: Model, experiment: Experiment, session: Session) -> Run:
        """Return the compact run of `experiment`. A run with interventions resumes from its cached baseline."""
        execute_run = partial(self._execute_run, model, experiment, session)
        run = self._get_entry(_build_run_key(model, experiment), execute_run)
        self._add_recent_run(run, session)
        return run

    def get_response(self, model: Model, request_digest: bytes, compute_response: Callable[[], bytes]) -> bytes:
        return self._get_entry((model, request_digest), compute_response)

    def has_response(self, model: Model, request_digest: bytes) -> bool:
        with self._condition:
            return (model, request_digest) in self._entries

    def get_preparation_steps(self, model: Model, experiment: Experiment) -> Iterator[object] | None:
        """Return the slow steps that should precede `get_run`, or None if there are none."""
        run_key = _build_run_key(model, experiment)
        with self._condition:
            if run_key in self._entries:
                return None
        self._check_limits(model, experiment)
        return get_preparation_steps(model, experiment)

    def evict_model(self, model: Model) -> None:
        """Remove the runs and responses of `model`, which would keep its weights in memory."""
        with self._condition:
            for key in [key for key in self._entries if key[0] is model]:
                del self._entries[key]
                self._media_arrays.pop(key, None)

    def set_reserved_bytes(self, byte_count: int) -> None:
        """Keep `byte_count` of `max_bytes` free, for the uploaded files."""
        with self._condition:
            self._reserved_bytes = byte_count
            self._evict_excess_entries()

    def _evict_excess_entries(self) -> None:
        while self._entries.currsize + self._count_media_bytes() > self._entries.maxsize - self._reserved_bytes:
            if not self._entries:
                return
            self._entries.popitem()

    def _count_media_bytes(self) -> int:
        """Return the size of the cached media runs' large arrays, with each counted once."""
        self._media_arrays = {key: sizes for key, sizes in self._media_arrays.items() if key in self._entries}
        return sum(dict(item for sizes in self._media_arrays.values() for item in sizes.items()).values())

    def _get_entry[Entry: (Run, bytes)](self, key: CacheKey, compute_entry: Callable[[], Entry]) -> Entry:
        while True:
            with self._condition:
                if key in self._entries:
                    return cast(Entry, self._entries[key])
                if key not in self._computing_threads:
                    self._computing_threads[key] = threading.get_ident()
                    break
                reserve_batch_capacity(math.inf)  # waiting would block the other tasks of a batch
                if self._computing_threads[key] == threading.get_ident():  # in the task that this one has paused
                    defer_if_nested()
                self._condition.wait(WAIT_INTERVAL_SECONDS)
            allow_preemption()
        try:
            entry = compute_entry()
            with self._condition, suppress(ValueError):  # the entry is larger than the cache
                self._entries[key] = entry
                if array_sizes := _measure_media_arrays(entry):
                    self._media_arrays[key] = array_sizes
                self._evict_excess_entries()
            return entry
        finally:
            with self._condition:
                del self._computing_threads[key]
                self._condition.notify_all()

    def _add_recent_run(self, run: Run, session: Session) -> None:
        """The references are weak, so eviction frees a run. A new session's next request may or may not be new."""
        reference = weakref.ref(run)
        with self._condition:
            for cookie in ("", session.cookie) if session.is_new else (session.cookie,):
                others = [other for other in self._recent_runs.get(cookie, []) if other is not reference]
                self._recent_runs[cookie] = [reference, *others][:MAX_RECENT_RUN_COUNT]

    def _list_recent_runs(self, model: Model, session: Session) -> list[Run]:
        with self._condition:
            references = self._recent_runs.get("" if session.is_new else session.cookie, [])
        return [run for reference in references if (run := reference()) and run.model is model]

    def _execute_run(self, model: Model, experiment: Experiment, session: Session) -> Run:
        if experiment == experiment.baseline:
            baselines, token_ids = [], self._check_limits(model, experiment)
        else:
            baselines = [self.get_run(model, experiment.baseline, session)]
            token_ids = baselines[0].token_ids
        prefix = find_longest_prefix(self._list_recent_runs(model, session), experiment, token_ids)
        token_count = count_longest_text(token_ids)
        run_bytes = model.estimate_run_bytes(token_count)
        extendable_bytes = run_bytes + cost.estimate_prefix_state_bytes(model.config, token_count)
        max_bytes = self._get_max_run_bytes(model)
        # The cache retains none of a sublayer's intermediates, which are most of the estimate for media.
        is_extendable = extendable_bytes <= (max_bytes if model.config.media else min(max_bytes, self._entries.maxsize))

        flops = 2.0 * model.parameters * (len(token_ids.get("decoder", ())) - prefix.length if prefix else token_count)
        if model.config.media and not prefix:
            flops = int(cost.estimate_pass_flops(model.config, token_count))
        memory_fraction = (extendable_bytes if is_extendable else run_bytes) / self._max_run_bytes
        is_oversized = run_bytes > self._max_run_bytes and not prefix
        if flops > MAX_NESTED_RUN_FLOPS or is_oversized:
            defer_if_nested()
        reserve_batch_capacity(max(flops / MAX_BATCH_FLOPS, memory_fraction))
        earlier_runs = [prefix.run] if prefix else []
        with self._oversized_run_lock if is_oversized else nullcontext():  # it is neither nested nor in a batch
            [run] = execute_runs(
                model,
                [experiment],
                baselines=baselines,
                earlier_runs=earlier_runs,
                compact=True,
                extendable=is_extendable,
            )
        heap_reserve.request_bytes(extendable_bytes if is_extendable else run_bytes)  # the next run is often as large
        return run

    def _get_max_run_bytes(self, model: Model) -> int:
        return self._max_media_run_bytes if model.config.media else self._max_run_bytes

    def _check_limits(self, model: Model, experiment: Experiment) -> TokenIds:
        token_ids = model.encode_experiment(experiment)
        token_count = count_longest_text(token_ids)
        cost.check_flop_limit(partial(cost.estimate_pass_flops, model.config), token_count)
        cost.check_memory_limit(model.estimate_run_bytes, token_count, self._get_max_run_bytes(model))
        return token_ids
