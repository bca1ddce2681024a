"""One size-bounded LRU cache, shared by all runs, of the tensors that a run recomputes on request."""

import threading
import weakref
from collections.abc import Hashable

from cachetools import LRUCache

from ..kernels.arrays import Array

MAX_CACHE_BYTES = 64 << 20
ENTRY_OVERHEAD_BYTES = 8 << 10  # added to each entry's size, which bounds the number of small entries

_entries: LRUCache[Hashable, tuple[dict[str, Array], int]] = LRUCache(MAX_CACHE_BYTES, getsizeof=lambda entry: entry[1])
_lock = threading.Lock()


def get_stage_entry(run: object, stage_name: str, max_bytes: int) -> dict[str, Array]:
    """Return the cached tensors of one stage of `run`, by name. The caller adds those that it computes.

    `max_bytes` is the size of the complete entry. It counts as at most half of the cache, so that one stage of a run
    and the same stage of its baseline fit together at any text length.
    """
    key = weakref.ref(run), stage_name
    with _lock:
        return _entries.setdefault(key, ({}, min(max_bytes + ENTRY_OVERHEAD_BYTES, MAX_CACHE_BYTES // 2)))[0]
