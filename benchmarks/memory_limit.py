"""A load test of `--memory`, with more models in use than fit in it. It reads /proc, so it needs Linux."""

import random
import re
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple

from streamglass.app.core.settings import BYTES_PER_GB
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.registry.download import download_model
from streamglass.model.training.samples import generate_sample_text

from .client import BenchmarkClient, HttpStatusError, run_server
from .reporting import format_milliseconds, print_table

MEMORY_GB, CLIENT_COUNT, DURATION_SECONDS = 3, 24, 60
MODEL_IDS = ("gpt2", "distilgpt2", "smollm2-135m", "bert-base-uncased", "t5-small", "flan-t5-small")
TEXT_LENGTHS = (40, 40, 150, 600)  # in characters
RETRY_SECONDS = 1


class RequestOutcome(NamedTuple):
    status: int
    seconds: float


def build_request(rng: random.Random, corpus: str) -> tuple[str, dict[str, Any]]:
    """Return the endpoint and body of a request with a new text on a random model."""
    model_id, start = rng.choice(MODEL_IDS), rng.randrange(len(corpus) - max(TEXT_LENGTHS))
    experiment = {"model": model_id, "text": corpus[start : start + rng.choice(TEXT_LENGTHS)]}
    bodies: dict[str, dict[str, Any]] = {"run": experiment, "loss": {"experiment": experiment}}
    if CATALOG[model_id].family != "encoder":
        bodies["generate"] = {"experiment": experiment, "max_tokens": 8}
    return rng.choice(list(bodies.items()))


def send_requests(url: str, seed: int) -> list[RequestOutcome]:
    """Send requests back to back as one session. A job that ends with an error line counts as status 500."""
    client, rng, corpus = BenchmarkClient(url), random.Random(seed), generate_sample_text("en").text
    outcomes, deadline = [], time.perf_counter() + DURATION_SECONDS
    while (start_time := time.perf_counter()) < deadline:
        try:
            last_line = client.send_request(*build_request(rng, corpus)).read().splitlines()[-1]
            status = 500 if last_line.startswith(b'{"error"') else 200
        except HttpStatusError as error:
            status = error.status
        outcomes.append(RequestOutcome(status, time.perf_counter() - start_time))
        if status == HTTPStatus.SERVICE_UNAVAILABLE:
            time.sleep(RETRY_SECONDS)
    return outcomes


def read_peak_resident_bytes(process_id: int) -> int:
    [kibibytes] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process_id}/status").read_text())
    return 1024 * int(kibibytes)


def check_memory_limit() -> None:
    """Print the results. Exit with an error if the peak exceeds `MEMORY_GB`, or any status is not 200 or 503."""
    for model_id in MODEL_IDS:
        list(download_model(CATALOG[model_id]))
    with run_server("--memory", str(MEMORY_GB)) as (process, url), ThreadPoolExecutor(CLIENT_COUNT) as executor:
        outcomes_by_client = executor.map(send_requests, [url] * CLIENT_COUNT, range(CLIENT_COUNT))
        outcomes = [outcome for client_outcomes in outcomes_by_client for outcome in client_outcomes]
        peak_gb = read_peak_resident_bytes(process.pid) / BYTES_PER_GB
    status_counts, latencies = (
        Counter(outcome.status for outcome in outcomes),
        [outcome.seconds for outcome in outcomes],
    )
    error_count = len(outcomes) - status_counts[200] - status_counts[503]
    latency_cells = map(format_milliseconds, (statistics.median(latencies), max(latencies)))
    print_table(
        ["requests", "503", "other errors", "median", "slowest", f"peak resident memory, with `--memory {MEMORY_GB}`"],
        [[len(outcomes), status_counts[503], error_count, *latency_cells, f"{peak_gb:.2f} GB"]],
    )
    if peak_gb > MEMORY_GB or error_count:
        sys.exit(f"Expected at most {MEMORY_GB} GB and no errors. Got {peak_gb:.2f} GB and {dict(status_counts)}.")
