"""The time from process start to GPT-2's first result on 256 tokens, and the peak resident memory until then."""

import compileall
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streamglass.app.core.packages import find_package_directory
from streamglass.model import load

from .client import BenchmarkClient, run_server
from .reporting import format_ratio, print_table
from .workloads import generate_texts

TOKEN_COUNT, TRIAL_COUNT = 256, 3
# The script blocks on stdin at the end, so that its /proc entry can still be read.
PEER_SCRIPT = """
import sys, torch
from transformer_lens.model_bridge import TransformerBridge
bridge = TransformerBridge.boot_transformers("openai-community/gpt2", device="cpu")
with torch.inference_mode():
    result = bridge.run_with_cache(bridge.to_tokens(sys.argv[1], prepend_bos=False))
print("done", flush=True)
sys.stdin.read()
"""


@dataclass(frozen=True)
class LaunchMeasurement:
    seconds: float
    peak_megabytes: float


def main() -> None:
    compile_sources()
    texts = generate_texts(load("gpt2"), TOKEN_COUNT, TRIAL_COUNT)
    trials = [(measure_server_launch(text), measure_peer_launch(text)) for text in texts]
    server, peer = map(compute_medians, zip(*trials, strict=True))
    rows = [
        [
            "launch to first result",
            f"{server.seconds:.1f} s",
            f"{peer.seconds:.1f} s",
            format_ratio(peer.seconds, server.seconds),
        ],
        [
            "peak resident memory",
            f"{server.peak_megabytes:,.0f} MB",
            f"{peer.peak_megabytes:,.0f} MB",
            format_ratio(peer.peak_megabytes, server.peak_megabytes),
        ],
    ]
    print_table(["", "Streamglass", "TransformerLens", "ratio"], rows)


def compile_sources() -> None:
    """An installed package has bytecode, as the peer does. An editable one has none under PYTHONDONTWRITEBYTECODE."""
    for package_name in ("streamglass.app", "streamglass.model"):
        compileall.compile_dir(find_package_directory(package_name), quiet=1)


def measure_server_launch(text: str) -> LaunchMeasurement:
    start_time = time.perf_counter()
    with run_server() as (process, url):
        BenchmarkClient(url).fetch_json("screen", {"experiment": {"model": "gpt2", "text": text}})
        return LaunchMeasurement(time.perf_counter() - start_time, read_peak_megabytes(process.pid))


def measure_peer_launch(text: str) -> LaunchMeasurement:
    start_time, command = time.perf_counter(), [sys.executable, "-c", PEER_SCRIPT, text]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout and b"done\n" in iter(process.stdout.readline, b""), "PEER_SCRIPT exited without a result"
        return LaunchMeasurement(time.perf_counter() - start_time, read_peak_megabytes(process.pid))


def compute_medians(measurements: Sequence[LaunchMeasurement]) -> LaunchMeasurement:
    return LaunchMeasurement(
        statistics.median(measurement.seconds for measurement in measurements),
        statistics.median(measurement.peak_megabytes for measurement in measurements),
    )


def read_peak_megabytes(pid: int) -> float:
    """Return the peak resident set size of the process `pid`, from Linux's VmHWM."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6
