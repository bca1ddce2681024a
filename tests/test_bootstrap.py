"""The decisions of scripts/bootstrap.py and the Makefile, with a mock uv. `make first-run` tests a real setup."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT_DIRECTORY = Path(__file__).parents[1]
SETUP_FILES = ("Makefile", "scripts/bootstrap.py", "pyproject.toml", "constraints.txt", ".python-version")


def write_mock_uv(checkout, script):
    path = checkout / ".uv/bin/uv"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def checkout(tmp_path):
    """The setup files, and a uv that prints its subcommand."""
    directory = tmp_path / "original checkout"
    for name in ("scripts", ".uv/bin"):
        (directory / name).mkdir(parents=True)
    for name in SETUP_FILES:
        shutil.copy(PROJECT_DIRECTORY / name, directory / name)
    create_environment = f"rm -rf .venv; mkdir -p .venv/bin; ln -s {shlex.quote(sys.executable)} .venv/bin/python"
    write_mock_uv(directory, f'echo "$1"; if [ "$1" = venv ]; then {create_environment}; fi')
    return directory


def run_setup(checkout):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    command = ["make", "--silent", ".venv/app", f"PYTHON={sys.executable}"]
    return subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True, timeout=60)


def test_environment_is_recreated_once_after_checkout_moves(checkout):
    assert [run_setup(checkout).stdout.split() for _ in range(2)] == [["venv", "pip"], []]
    moved_checkout = checkout.rename(checkout.with_name("moved checkout"))
    assert [run_setup(moved_checkout).stdout.split() for _ in range(2)] == [["venv", "pip"], []]


def test_interrupted_setup_prints_no_traceback_and_is_not_recorded_as_complete(checkout):
    write_mock_uv(checkout, "kill -INT $PPID; exit 130")
    result = run_setup(checkout)
    assert "Setup was interrupted" in result.stderr
    assert "Traceback" not in result.stderr
    assert not (checkout / ".venv/app").exists()


def test_partial_environment_is_removed_before_uv_runs(checkout):
    (checkout / ".venv/bin").mkdir(parents=True)
    write_mock_uv(checkout, '[ "$1" = pip ] || mkdir .venv')
    assert run_setup(checkout).returncode == 0
