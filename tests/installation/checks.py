"""Assertions and utilities that every installation check uses."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx2

PROJECT_DIRECTORY = Path(__file__).parents[2]
PYTHON_VERSION = (PROJECT_DIRECTORY / ".python-version").read_text().strip()
NO_COMPILERS = dict.fromkeys(("CC", "CXX", "RUSTC"), "/bin/false")
REQUEST_TIMEOUT_SECONDS = 120
DESCRIBE_RUNTIME = """
import json, platform, numpy, threadpoolctl
print(json.dumps([platform.python_version(), [pool["user_api"] for pool in threadpoolctl.threadpool_info()]]))
"""


def run_command(*command, **options):
    """Run `command`, raise if it fails, and return its standard output."""
    arguments = [str(argument) for argument in command]
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def copy_working_tree(destination):
    """Copy the files that git does not ignore, which leaves out environments and earlier builds."""
    names = run_command("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=PROJECT_DIRECTORY)
    for name in names.split("\0"):
        if (PROJECT_DIRECTORY / name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT_DIRECTORY / name, destination / name)
    return destination


def assert_runtime(*python_command):
    """Assert that `python_command` starts the Python of `.python-version`, and that its NumPy loads a BLAS."""
    version, thread_pool_apis = json.loads(run_command(*python_command, "-c", DESCRIBE_RUNTIME))
    assert version.startswith(f"{PYTHON_VERSION}."), version
    assert "blas" in thread_pool_apis


def assert_server_works(url):
    """Request every page and static file, and run every built-in model and GPT-2."""
    with httpx2.Client(base_url=url, timeout=REQUEST_TIMEOUT_SECONDS) as client:
        for page in re.findall(r'<a[^>]* href="\./([a-z]*)"', client.get("/").raise_for_status().text):
            client.get(f"/{page}").raise_for_status()
        static_directory = PROJECT_DIRECTORY / "static"
        paths = [*static_directory.rglob("*.js"), *static_directory.rglob("*.css")]
        for name in [*(path.relative_to(static_directory).as_posix() for path in paths), "plotly.min.js"]:
            client.get(f"/static/any/{name}").raise_for_status()

        def run_model(model_id, text):
            return client.post("/api/run", json={"model": model_id, "text": text}).raise_for_status().json()

        model_ids = [model["id"] for model in client.get("/api/models").json() if model["origin"] == "built-in"]
        assert "lesson" in model_ids
        for model_id in model_ids:
            assert run_model(model_id, "la casa")["tokens"]
        prediction = run_model("gpt2", "When Mary and John went to the store, John gave a drink to")["next"][0]
        assert (prediction["text"], round(prediction["probability"], 3)) == (" Mary", 0.446)
