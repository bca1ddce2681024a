"""Wall-clock timing of several implementations on the same inputs."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence

from .reporting import format_milliseconds, format_peer_duration

# A library's idle threads spin after a call, and would take CPU time from the next measurement.
COOLDOWN_SECONDS = 0.2


def measure_median_seconds[Input](
    implementations: Mapping[str, Callable[[Input], object]], inputs: Sequence[Input], warmup_count: int = 1
) -> dict[str, float]:
    """Return the median duration of each implementation over `inputs[warmup_count:]`.

    The implementations are interleaved on every input, so that a change in system load affects all of them.
    """
    durations: dict[str, list[float]] = {name: [] for name in implementations}
    for argument in inputs:
        for name, implementation in implementations.items():
            time.sleep(COOLDOWN_SECONDS)
            start_time = time.perf_counter()
            implementation(argument)
            durations[name].append(time.perf_counter() - start_time)
    return {name: statistics.median(samples[warmup_count:]) for name, samples in durations.items()}


def measure_peer_row[Input](
    label: str, run: Callable[[Input], object], run_peer: Callable[[Input], object], inputs: Sequence[Input]
) -> list[str]:
    """Return a table row: `label`, the duration of `run`, and that of `run_peer` with Streamglass's speedup."""
    seconds = measure_median_seconds({"streamglass": run, "peer": run_peer}, inputs)
    peer_cell = format_peer_duration(seconds["peer"], seconds["streamglass"])
    return [label, format_milliseconds(seconds["streamglass"]), peer_cell]
