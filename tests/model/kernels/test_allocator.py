import os
import platform
import subprocess
import sys

import pytest

# ctypes raises the audit event `ctypes.dlsym` when it resolves a C function, which precedes the first call.
AUDIT_SCRIPT = """
import sys

symbols = []
sys.addaudithook(lambda event, arguments: event == "ctypes.dlsym" and symbols.append(arguments[1]))

import streamglass.model
from streamglass.model.kernels.allocator import configure_allocator

print("mallopt" in symbols)
configure_allocator()
print("mallopt" in symbols)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="mallopt requires glibc")
def test_mallopt_is_called_by_configure_allocator_and_not_on_import():
    environment = {name: value for name, value in os.environ.items() if name != "MALLOC_TRIM_THRESHOLD_"}
    output = subprocess.check_output([sys.executable, "-c", AUDIT_SCRIPT], env=environment, text=True)
    assert output.split() == ["False", "True"]


PREFAULT_SCRIPT = """
import resource

import numpy as np
from streamglass.model.kernels.allocator import configure_allocator, heap_reserve

def count_page_faults():
    start_count = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    arrays.extend(np.ones(1 << 19, np.uint8) for _ in range(32))
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - start_count

arrays = []
configure_allocator()
print(count_page_faults())
heap_reserve.request_bytes(16 << 20)
list(heap_reserve.prefault_pages())
print(count_page_faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="mallopt requires glibc")
def test_arrays_allocated_after_prefault_take_few_page_faults():
    environment = {name: value for name, value in os.environ.items() if name != "MALLOC_TRIM_THRESHOLD_"}
    output = subprocess.check_output([sys.executable, "-c", PREFAULT_SCRIPT], env=environment, text=True)
    cold_fault_count, prefaulted_fault_count = map(int, output.split())
    assert prefaulted_fault_count <= cold_fault_count / 4
