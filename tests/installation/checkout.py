"""`make run` as a new user runs it: a clean copy, empty package caches and no compiler."""

import os
import signal
import time

import httpx2

from tests.installation.checks import NO_COMPILERS, assert_runtime, assert_server_works, copy_working_tree, run_command
from tests.support.servers import run_server_process


def check_first_run(temporary_directory):
    checkout = copy_working_tree(temporary_directory / "checkout")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "VIRTUAL_ENV"))}
    environment |= NO_COMPILERS | {
        "UV_CACHE_DIR": str(temporary_directory / "uv-cache"),
        "PIP_CACHE_DIR": str(temporary_directory / "pip-cache"),
        "BROWSER": "true",
        "STREAMGLASS_PORT": "0",
        "STREAMGLASS_DATA": str(temporary_directory / "data"),
    }
    start_time = time.monotonic()
    command = ["make", "--silent", "run"]
    with run_server_process(command, cwd=checkout, env=environment, process_group=0) as (process, url):
        try:
            httpx2.get(url, timeout=60).raise_for_status()
            print(f"`make run` served the explorer after {time.monotonic() - start_time:.0f} s")
            assert_runtime(checkout / ".venv/bin/python")
            run_command(checkout / ".venv/bin/streamglass", "pull", "gpt2")
            assert_server_works(url)
        finally:
            os.killpg(process.pid, signal.SIGINT)  # Ctrl-C signals both make and the server
