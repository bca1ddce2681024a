"""A job is a long computation written as a generator. Between its steps, the caller can run other work or cancel."""

import sys
from collections.abc import Generator
from typing import Any, TextIO, TypedDict

PROGRESS_DELAY_SECONDS = 0.5  # a shorter job shows no progress bar
PROGRESS_FORMAT = "{percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}"


class JobProgress(TypedDict):
    done: float
    total: float


# Each step yields a progress report, or None if there is nothing to report.
type Job[Result, Progress = JobProgress] = Generator[Progress | None, None, Result]


def complete[Result](job: Job[Result, Any]) -> Result:
    """Execute all remaining steps of `job`, and return its result. In a terminal or a notebook, show its progress."""
    if stream := _find_progress_stream():
        job = _display_progress(job, stream)
    while True:
        try:
            next(job)
        except StopIteration as stop:
            return stop.value


def _find_progress_stream() -> TextIO | None:
    """Return None if either output stream is redirected. A notebook displays stderr as an error, so it gets stdout."""
    if type(sys.stdout).__module__.startswith("ipykernel"):
        return sys.stdout
    return sys.stderr if all(stream and stream.isatty() for stream in (sys.stdout, sys.stderr)) else None


def _display_progress[Result](job: Job[Result, Any], stream: TextIO) -> Job[Result, Any]:
    """The bar is text, because a saved notebook shows an error in place of a closed widget."""
    from tqdm import tqdm  # the server and the browser's runtime do not need it

    with tqdm(
        total=1, file=stream, delay=PROGRESS_DELAY_SECONDS, leave=False, miniters=0, bar_format=PROGRESS_FORMAT
    ) as bar:
        fraction = 0.0
        while True:
            try:
                report = next(job)
            except StopIteration as stop:
                return stop.value
            if isinstance(report, dict) and report.get("total"):
                fraction = min(1, report["done"] / report["total"])
            bar.update(fraction - bar.n)
            yield report
