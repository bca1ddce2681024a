"""glibc allocator settings that let a run reuse the memory that the previous run freed.

By default glibc returns freed arrays to the operating system, so the next run takes a page fault for every 4 KB that
it records. That is 25% of the time of a long run. A cached run is not freed, so until its cache is full, a server
faults in the memory of the next run while it is idle.
"""

import ctypes
import mmap
import os
import platform
from collections.abc import Iterator
from functools import cache

import numpy as np

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
TRIM_THRESHOLD_BYTES = 512 << 20  # free memory retained at the top of the heap
MMAP_THRESHOLD_BYTES = 32 << 20  # a larger array gets its own mapping, which is released when it is freed
PREFAULT_CHUNK_BYTES = 1 << 20


class HeapReserve:
    """Free heap memory whose pages are already mapped. It has no effect before `configure_allocator`."""

    def __init__(self) -> None:
        self.is_enabled = False
        self._requested_bytes = 0

    def request_bytes(self, byte_count: int) -> None:
        if self.is_enabled and byte_count >= PREFAULT_CHUNK_BYTES:
            self._requested_bytes = min(byte_count, TRIM_THRESHOLD_BYTES // 2)

    @property
    def is_pending(self) -> bool:
        return bool(self._requested_bytes)

    def prefault_pages(self) -> Iterator[None]:
        """Allocate and touch the requested bytes, a chunk per step. They are freed when the iterator ends or closes."""
        chunk_count, self._requested_bytes = self._requested_bytes // PREFAULT_CHUNK_BYTES, 0
        chunks = []
        for _ in range(chunk_count):
            chunks.append(np.empty(PREFAULT_CHUNK_BYTES, np.uint8))
            chunks[-1][:: mmap.PAGESIZE] = 0
            yield


heap_reserve = HeapReserve()


def configure_allocator() -> None:
    """Apply the settings to the whole process. Do nothing without glibc, or if MALLOC_TRIM_THRESHOLD_ is set."""
    if "MALLOC_TRIM_THRESHOLD_" not in os.environ and (libc := _load_glibc()):
        libc.mallopt(M_TRIM_THRESHOLD, TRIM_THRESHOLD_BYTES)
        libc.mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES)
        # With an arena per thread, the process would retain the sum of the threads' peaks, not the peak of their sum.
        libc.mallopt(M_ARENA_MAX, 1)
        heap_reserve.is_enabled = True


def release_free_memory() -> None:
    """Return the heap's free pages to the operating system. An array with its own mapping cannot reuse them."""
    if libc := _load_glibc():
        libc.malloc_trim(ctypes.c_size_t(0))


@cache
def _load_glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
