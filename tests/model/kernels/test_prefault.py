import mmap
import sys
import threading

import numpy as np
import psutil
import pytest

from streamglass.model.kernels.prefault import MIN_BUFFER_BYTES, prefault_pages


@pytest.mark.skipif(sys.platform != "linux", reason="MADV_POPULATE_WRITE is specific to Linux")
def test_prefault_maps_pages_and_keeps_values():
    buffer = np.frombuffer(mmap.mmap(-1, 2 * MIN_BUFFER_BYTES, mmap.MAP_PRIVATE), np.uint8)  # never reused heap memory
    buffer[-MIN_BUFFER_BYTES // 4 :] = 7
    resident_bytes = psutil.Process().memory_info().rss
    with prefault_pages(buffer):
        for thread in threading.enumerate():
            if thread.name == "prefault":
                thread.join()
    assert psutil.Process().memory_info().rss - resident_bytes > MIN_BUFFER_BYTES
    assert buffer.sum() == 7 * MIN_BUFFER_BYTES // 4
