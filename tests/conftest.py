import gc
import os

from hypothesis import HealthCheck, settings

# With a fixed seed and no deadline, a property test has the same result on every machine.
settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Exempt the objects of the imported modules from garbage collection. With torch, a full pass takes 0.5 s."""
    gc.freeze()


def pytest_xdist_auto_num_workers():
    """Start one worker more than there are cores, because a browser test is idle while it waits for frames."""
    return os.process_cpu_count() + 1
