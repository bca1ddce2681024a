"""python -m benchmarks.load [class] [jobs] [memory] [models]: load tests with many sessions on one loopback server."""

import itertools
import random
import statistics
import sys
import threading
import time
import timeit
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from playwright.sync_api import Request, sync_playwright

from streamglass.model import load
from streamglass.model.kernels.allocator import configure_allocator
from streamglass.model.training.samples import generate_sample_text
from tests.browser.driver import PageDriver, launch_browser

from .client import BenchmarkClient, HttpStatusError, run_server
from .memory_limit import check_memory_limit
from .reporting import describe_hardware, format_milliseconds, print_table
from .timing import COOLDOWN_SECONDS
from .workloads import (
    BUILTIN_MODEL_IDS,
    INTERACTIVE_TOKEN_COUNT,
    MARY_TOKEN_ID,
    generate_interactive_texts,
    run_matmuls,
)

ACTION_INTERVAL_SECONDS, CLASS_DURATION_SECONDS = 3.0, 45
REFERENCE_MATMUL_SECONDS = 0.037  # GPT-2 at 16 tokens. On a slower machine, its interval is longer in proportion
GPT2_USER_COUNT, BUILTIN_USER_COUNT, MAX_P95_RATIO = 60, 100, 6
ACCEPT_ENCODING = "gzip, deflate"  # as a browser sends over plain HTTP, which is the server's slower encoding
LATENCY_SAMPLE_COUNT, THINK_TIME_SECONDS = 20, 0.3
MEMORY_REQUEST_COUNT, MEMORY_SAMPLE_COUNT = 10_000, 5

type RecordedRequest = tuple[str, dict[str, Any]]  # endpoint, body


@dataclass(frozen=True)
class ReplayScript:
    """The requests that the page sends for each action on one model, in order, and inputs to replay them on."""

    model_id: str
    new_text_requests: list[RecordedRequest]
    ablation_requests: list[RecordedRequest]
    ablations: list[dict[str, Any]]  # one per attention head
    texts: Iterator[str]  # of equal length, so that the recorded positions stay valid


class SimulatedUser:
    """One session that replays `script` as a browser would: the first request, then the others concurrently."""

    def __init__(self, url: str, script: ReplayScript, seed: int) -> None:
        self.script = script
        self.experiment: dict[str, Any] = {}
        self._rng = random.Random(seed)
        first_client = BenchmarkClient(url, accept_encoding=ACCEPT_ENCODING)
        other_count = max(len(script.new_text_requests), len(script.ablation_requests)) - 1
        other_clients = [BenchmarkClient(url, first_client.session_cookie, ACCEPT_ENCODING) for _ in range(other_count)]
        self._clients = [first_client, *other_clients]
        self._executor = ThreadPoolExecutor(len(self._clients))

    def submit_new_text(self) -> float:
        """Replay the entry of a new text, and return its latency in seconds."""
        self.experiment = {"model": self.script.model_id, "text": next(self.script.texts)}
        return self._replay_requests(self.experiment, self.script.new_text_requests)

    def ablate_random_head(self) -> float:
        """Replay a head ablation on the current text, and return its latency in seconds."""
        experiment = self.experiment | {"ablations": [self._rng.choice(self.script.ablations)]}
        return self._replay_requests(experiment, self.script.ablation_requests)

    def run_actions(self, interval_seconds: float, has_ablations: bool) -> list[float]:
        """Act once at a random offset in each interval, and return the latencies. Ablations alternate with texts.

        An action that the previous one delays is timed from when it was due.
        """
        actions: list[Callable[[], float]] = [self.submit_new_text, *[self.ablate_random_head] * has_ablations]
        self._rng.shuffle(actions)
        start_time, latencies = time.perf_counter(), []
        for interval_index in range(round(CLASS_DURATION_SECONDS / interval_seconds)):
            delay = start_time + (interval_index + self._rng.random()) * interval_seconds - time.perf_counter()
            time.sleep(max(0, delay))
            latencies.append(actions[interval_index % len(actions)]() + max(0, -delay))
        return latencies

    def sample_new_text_latencies(self) -> list[float]:
        latencies = []
        for _ in range(LATENCY_SAMPLE_COUNT):
            time.sleep(THINK_TIME_SECONDS)
            latencies.append(self.submit_new_text())
        return latencies

    def _replay_requests(self, experiment: dict[str, Any], requests: Sequence[RecordedRequest]) -> float:
        """Send `experiment` with each of `requests`. Return the seconds to the last response."""

        def replay_request(client: BenchmarkClient, request: RecordedRequest) -> None:
            endpoint, body = request
            client.send_request(endpoint, body | {"experiment": experiment}).read()

        start_time = time.perf_counter()
        replay_request(self._clients[0], requests[0])
        list(self._executor.map(replay_request, self._clients[1:], requests[1:]))
        return time.perf_counter() - start_time


def record_scripts(url: str, model_ids: Sequence[str]) -> dict[str, ReplayScript]:
    """Record the page's requests for a new text with nothing selected, and for the ablation of a selected head."""
    scripts = {}
    captured_requests: list[RecordedRequest] = []

    def capture_request(request: Request) -> None:
        if request.post_data and (body := request.post_data_json) and "experiment" in body:
            captured_requests.append((request.url.split("/api/")[1], body))

    with sync_playwright() as playwright:
        driver = PageDriver(launch_browser(playwright).new_page(), url)
        driver.page.on("request", capture_request)
        for model_id in model_ids:
            model = load(model_id)
            texts = generate_interactive_texts(model)
            attention_names = [name for name, sublayer in model.config.sublayers.items() if sublayer.is_attention]
            ablations = [
                {"station": name, "head": head} for name in attention_names for head in range(model.config.heads)
            ]

            driver.open_scene({"model": model_id, "text": next(texts)})
            captured_requests.clear()
            driver.fill_text(next(texts))
            new_text_requests = captured_requests.copy()

            driver.open_scene({"model": model_id, "text": next(texts)}, station=attention_names[-1], head=0)
            captured_requests.clear()
            driver.click_control("Switch off")
            scripts[model_id] = ReplayScript(model_id, new_text_requests, captured_requests.copy(), ablations, texts)
    return scripts


def compute_p95(latencies: Sequence[float]) -> float:
    return statistics.quantiles(latencies, n=20, method="inclusive")[-1]


def measure_matmul_seconds() -> float:
    """Return the median time of GPT-2's weight multiplications alone, for one interactive text."""
    model = load("gpt2")
    seconds = timeit.repeat(lambda: run_matmuls(model, INTERACTIVE_TOKEN_COUNT), number=1, repeat=LATENCY_SAMPLE_COUNT)
    time.sleep(COOLDOWN_SECONDS)
    return statistics.median(seconds)


def measure_class(
    url: str, scripts: Sequence[ReplayScript], interval_seconds: float, *, has_ablations: bool
) -> list[object]:
    """Return the table cells for one user per item of `scripts`. Any error status, including 503, is raised."""
    users = [SimulatedUser(url, script, seed) for seed, script in enumerate(scripts)]
    for user in users:
        user.submit_new_text()
    idle_latency = statistics.median(users[0].sample_new_text_latencies())
    with ThreadPoolExecutor(len(users)) as executor:
        latencies_by_user = executor.map(lambda user: user.run_actions(interval_seconds, has_ablations), users)
        latencies = list(itertools.chain.from_iterable(latencies_by_user))
    p95_latency = compute_p95(latencies)
    latency_cells = map(format_milliseconds, (idle_latency, statistics.median(latencies), p95_latency))
    return [f"{interval_seconds:.1f} s", len(latencies), *latency_cells, f"{p95_latency / idle_latency:.1f}×"]


def benchmark_concurrent_users(url: str, scripts: Mapping[str, ReplayScript]) -> None:
    matmul_seconds = measure_matmul_seconds()
    print(f"GPT-2's matmuls alone take {format_milliseconds(matmul_seconds)} at {INTERACTIVE_TOKEN_COUNT} tokens.\n")
    gpt2_interval = ACTION_INTERVAL_SECONDS * max(1, matmul_seconds / REFERENCE_MATMUL_SECONDS)
    gpt2_cells = measure_class(url, [scripts["gpt2"]] * GPT2_USER_COUNT, gpt2_interval, has_ablations=False)
    builtin_scripts = [
        scripts[name] for name in itertools.islice(itertools.cycle(BUILTIN_MODEL_IDS), BUILTIN_USER_COUNT)
    ]
    builtin_cells = measure_class(url, builtin_scripts, ACTION_INTERVAL_SECONDS, has_ablations=True)
    rows = [
        [f"{GPT2_USER_COUNT} on GPT-2, new texts", *gpt2_cells, f"{MAX_P95_RATIO}×"],
        [f"{BUILTIN_USER_COUNT} on the built-in models, texts and ablations", *builtin_cells, ""],
    ]
    print_table(["users", "interval", "actions", "new text, idle", "median", "p95", "p95 / idle", "goal"], rows)


def benchmark_latency_during_jobs(url: str, scripts: Mapping[str, ReplayScript]) -> None:
    experiment = {"model": "gpt2", "text": next(scripts["gpt2"].texts)}
    job_bodies = {  # by endpoint
        "sweep": {"experiment": experiment, "position": INTERACTIVE_TOKEN_COUNT - 1, "token": MARY_TOKEN_ID},
        "generate": {"experiment": experiment, "max_tokens": 200, "temperature": 1},
        "train": {"text": generate_sample_text("en").text, "seconds": 60},
    }

    def repeat_job(endpoint: str, stop_event: threading.Event) -> None:
        client = BenchmarkClient(url)
        while not stop_event.is_set():
            for _ in client.send_request(endpoint, job_bodies[endpoint]):
                if stop_event.is_set():
                    break
        client.close()

    def measure_model(model_id: str) -> list[str]:
        user = SimulatedUser(url, scripts[model_id], seed=0)
        cells = [f"`{model_id}`", format_milliseconds(statistics.median(user.sample_new_text_latencies()))]
        for endpoint in job_bodies:
            with ThreadPoolExecutor(1) as executor:
                stop_event = threading.Event()
                job_future = executor.submit(repeat_job, endpoint, stop_event)
                try:
                    latencies = user.sample_new_text_latencies()
                finally:
                    stop_event.set()
                job_future.result()
            cells.append("; ".join(map(format_milliseconds, (statistics.median(latencies), compute_p95(latencies)))))
        return cells

    header = ["new text on", "idle", *(f"during {endpoint}: median; p95" for endpoint in job_bodies)]
    print_table(header, map(measure_model, ("gpt2", "tiny-gpt")))


def benchmark_memory_growth(scripts: Mapping[str, ReplayScript]) -> None:
    """Sample the server's resident memory under mixed requests. With `--memory 1`, its run cache fills early."""
    with run_server("--memory", "1") as (process, url):
        model_ids = ["gpt2", *BUILTIN_MODEL_IDS * 2]
        users = [SimulatedUser(url, scripts[model_id], seed) for seed, model_id in enumerate(model_ids)]
        client, request_count = BenchmarkClient(url), 0
        rows: list[list[str]] = []
        for user in itertools.cycle(users):
            user.submit_new_text()
            user.ablate_random_head()
            request_count += len(user.script.new_text_requests) + len(user.script.ablation_requests)
            if user.script.model_id == "tiny-gpt":
                client.fetch_json("generate", {"experiment": user.experiment, "max_tokens": 4})
                client.send_request("sweep", {"experiment": user.experiment, "position": 0, "token": 1})
                client.close()  # cancels the sweep
                try:
                    client.fetch_json("run", user.experiment | {"masks": {"unknown_block": "none"}})
                except HttpStatusError as error:
                    assert error.status == HTTPStatus.UNPROCESSABLE_CONTENT
                request_count += 3
            if request_count >= (len(rows) + 1) * MEMORY_REQUEST_COUNT / MEMORY_SAMPLE_COUNT:
                rows.append([f"{request_count:,}", f"{process.memory_info().rss / 1e6:,.0f} MB"])
            if len(rows) == MEMORY_SAMPLE_COUNT:
                break
    print_table(["requests", "resident memory, with `--memory 1`"], rows)


def benchmark_page_requests(names: Sequence[str]) -> None:
    with run_server() as (_, url):
        scripts = record_scripts(url, ["gpt2", *BUILTIN_MODEL_IDS])
        actions = {"new text": scripts["gpt2"].new_text_requests, "head ablation": scripts["gpt2"].ablation_requests}
        for action, requests in actions.items():
            print(f"{action}: {', '.join(endpoint for endpoint, _ in requests)}\n")
        for name, benchmark in {"class": benchmark_concurrent_users, "jobs": benchmark_latency_during_jobs}.items():
            if name in names:
                benchmark(url, scripts)
                print()
    if "memory" in names:
        benchmark_memory_growth(scripts)


def main(names: Sequence[str]) -> None:
    configure_allocator()
    print(describe_hardware(), end="\n\n")
    if "models" in names:
        check_memory_limit()
        print()
    if set(names) - {"models"}:
        benchmark_page_requests(names)


if __name__ == "__main__":
    main(sys.argv[1:] or ["class", "jobs", "memory", "models"])
