"""One size-bounded LRU cache, shared by all models, for activations on other texts and for solved ROME edits."""

import threading
import weakref
from collections.abc import Hashable
from typing import Any

from cachetools import LRUCache

from ..experiments.model_data import ModelData

MAX_CACHE_BYTES = 64 << 20
ENTRY_OVERHEAD_BYTES = 8 << 10  # added to each entry's size, which bounds the number of small entries

_entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(MAX_CACHE_BYTES, getsizeof=lambda entry: entry[1])
_lock = threading.Lock()


def get_entry(model: ModelData, key: Hashable) -> Any:
    """Return the cached value, or None."""
    with _lock:
        return _entries.get((weakref.ref(model), key), (None,))[0]


def store_entry(model: ModelData, key: Hashable, value: Any) -> None:
    """Cache `value`, which must have `nbytes`. It must not reference `model`, or the cache would keep that alive."""
    size = value.nbytes + ENTRY_OVERHEAD_BYTES + 4 * len(repr(key))
    if size <= MAX_CACHE_BYTES:
        with _lock:
            _entries[weakref.ref(model), key] = value, size
