"""Pictures and speech over HTTP with `--memory 2`, against transformers with attentions and hidden states recorded."""

from collections.abc import Callable, Iterator

import torch
import transformers

from streamglass.app.core.settings import BYTES_PER_GB

from .client import BenchmarkClient, run_server
from .memory_limit import read_peak_resident_bytes
from .pictures import measure_vit
from .reporting import format_versions, print_table
from .speech import measure_whisper

MEMORY_GB = 2
# Each yields rows of: the workload, Streamglass's duration, and transformers' duration with the speedup.
MEASUREMENTS: list[Callable[[BenchmarkClient], Iterator[list[str]]]] = [measure_vit, measure_whisper]


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with run_server("--memory", str(MEMORY_GB)) as (process, url):
        rows = (row for measure_model in MEASUREMENTS for row in measure_model(BenchmarkClient(url)))
        print_table(["workload", "Streamglass", "transformers"], rows)
        peak_gb = read_peak_resident_bytes(process.pid) / BYTES_PER_GB
    outcome = "met" if peak_gb <= MEMORY_GB else "missed"
    print(f"\nPeak resident memory of the server: {peak_gb:.2f} GB. The limit of {MEMORY_GB} GB is {outcome}.")
    print(f"\n{format_versions('transformers', 'torch')}, threads: {torch.get_num_threads()}.")
