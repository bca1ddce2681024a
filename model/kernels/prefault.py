"""Page faults on a second core. In a virtual machine, a new buffer's faults can take longer than filling it."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .arrays import Array

MADV_POPULATE_WRITE = 23  # from mman.h. Before Linux 5.14 the call fails, which has no effect
STEP_BYTES = 8 << 20  # each call blocks the other threads' mmap and brk
MIN_BUFFER_BYTES = 64 << 20


@contextmanager
def prefault_pages(buffer: Array) -> Iterator[None]:
    """While the caller fills the contiguous `buffer` from its start, map its pages from its end. No value changes."""
    if sys.platform != "linux" or buffer.nbytes < MIN_BUFFER_BYTES:
        yield
        return
    stop_event = threading.Event()
    threading.Thread(target=_populate_pages, args=[buffer, stop_event], name="prefault", daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()


def _populate_pages(buffer: Array, stop_event: threading.Event) -> None:
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    end_address = (buffer.ctypes.data + buffer.nbytes) // STEP_BYTES * STEP_BYTES  # a page boundary
    for address in range(end_address - STEP_BYTES, buffer.ctypes.data, -STEP_BYTES):
        if stop_event.is_set():
            return
        madvise(address, STEP_BYTES, MADV_POPULATE_WRITE)
