"""Markdown tables, number formats, and descriptions of the hardware and package versions."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing after each row because `rows` may be computed lazily."""
    print(_format_row(header))
    print(_format_row(["---"] * len(header)))
    for row in rows:
        print(_format_row(row), flush=True)


def format_milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.01 else f"{seconds * 1000:.1f} ms"


def format_ratio(numerator: float, denominator: float) -> str:
    return f"{numerator / denominator:.2f}×"


def format_peer_duration(peer_seconds: float, streamglass_seconds: float) -> str:
    """Return `peer_seconds` in milliseconds, followed by Streamglass's speedup in parentheses."""
    return f"{format_milliseconds(peer_seconds)} ({format_ratio(peer_seconds, streamglass_seconds)})"


def format_versions(*packages: str) -> str:
    return ", ".join(f"{package} {version(package)}" for package in packages)


def describe_hardware() -> str:
    cpuinfo_path = Path("/proc/cpuinfo")
    name_match = re.search(r"model name\s*: (.*)", cpuinfo_path.read_text()) if cpuinfo_path.exists() else None
    processor = name_match[1] if name_match else platform.processor()
    blas = "; ".join(
        f"{pool['internal_api']} {pool['version']}, kernel {pool.get('architecture')}, threads: {pool['num_threads']}"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    )
    software = f"Python {platform.python_version()}, {format_versions('numpy')} ({blas})"
    return f"{processor}, {os.cpu_count()} cores. {software}."


def _format_row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"
