"""Install Streamglass into `.venv` from wheels, on the interpreter that `.python-version` names, and start it.

This file runs before that interpreter exists, so it must work on Python 3.9 with the standard library only.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path

PROJECT_DIRECTORY = Path(__file__).resolve().parents[1]
ENVIRONMENT_DIRECTORY = PROJECT_DIRECTORY / ".venv"
OWNER_PATH = ENVIRONMENT_DIRECTORY / "project-directory"  # the checkout that `.venv` was created in; Make reads it too
UV_DIRECTORY = PROJECT_DIRECTORY / ".uv"
SCRIPTS_DIRECTORY_NAME = "Scripts" if os.name == "nt" else "bin"


def run_command(*command: str | Path) -> None:
    """Run `command` in the project directory. Exit if it fails: it has printed the cause."""
    arguments = [str(argument) for argument in command]
    if exit_code := subprocess.call(arguments, cwd=PROJECT_DIRECTORY):
        sys.exit(f"Setup failed with exit code {exit_code}: {' '.join(arguments)}")


def find_uv() -> str | None:
    """Return the path of uv: the copy in `UV_DIRECTORY`, else the one on PATH, else None."""
    directories = [UV_DIRECTORY / "bin", UV_DIRECTORY / "Scripts", *os.get_exec_path()]
    return shutil.which("uv", path=os.pathsep.join(map(str, directories)))


def install_uv() -> str:
    """Install uv's wheel into `UV_DIRECTORY` with pip, and return the executable's path."""
    pip_install = ["-m", "pip", "install", "--quiet", "--only-binary=:all:", "--constraint=constraints.txt", "uv"]
    os.environ["PIP_ROOT_USER_ACTION"] = "ignore"  # no system package is modified
    if importlib.util.find_spec("pip"):
        run_command(sys.executable, *pip_install, "--no-user", "--upgrade", "--target", UV_DIRECTORY)
    elif importlib.util.find_spec("ensurepip"):
        venv.create(UV_DIRECTORY, with_pip=True)
        run_command(UV_DIRECTORY / SCRIPTS_DIRECTORY_NAME / "python", *pip_install)
    return find_uv() or sys.exit(
        f"Setup needs uv or pip, and {sys.executable} has no pip. "
        "Install uv (https://docs.astral.sh/uv/) or pip (Debian and Ubuntu: apt install python3-pip), and retry."
    )


def is_environment_usable(python_version: str) -> bool:
    """Return whether `.venv` has a working interpreter of `python_version`, such as "3.14", and is this checkout's.

    Its scripts and its editable install contain absolute paths, so in a moved or copied checkout they use the original.
    """
    if OWNER_PATH.exists() and OWNER_PATH.read_bytes() != os.fsencode(PROJECT_DIRECTORY):
        return False
    python = shutil.which("python", path=str(ENVIRONMENT_DIRECTORY / SCRIPTS_DIRECTORY_NAME))
    if python is None:
        return False
    result = subprocess.run([python, "--version"], capture_output=True, text=True)
    return result.stdout.startswith(f"Python {python_version}.")


def install_project(uv: str, groups: list[str]) -> None:
    """Create `.venv` unless it is usable, and install the project with the dependency `groups` of pyproject.toml."""
    python_version = (PROJECT_DIRECTORY / ".python-version").read_text().strip()
    if not is_environment_usable(python_version):
        if not (ENVIRONMENT_DIRECTORY / "pyvenv.cfg").exists():  # a partly created or deleted one, which uv won't clear
            shutil.rmtree(ENVIRONMENT_DIRECTORY, ignore_errors=True)
        # uv downloads the interpreter if the machine has none of that version.
        run_command(uv, "venv", "--clear", "--python", python_version, ENVIRONMENT_DIRECTORY)
    OWNER_PATH.write_bytes(os.fsencode(PROJECT_DIRECTORY))
    options = ["--quiet", "--only-binary=:all:", "--constraints=constraints.txt", "--editable=.[media]"]
    # Without bytecode, PYTHONDONTWRITEBYTECODE makes every start compile every import.
    os.environ.setdefault("UV_COMPILE_BYTECODE", "1")
    options += [f"--group={group}" for group in groups]
    run_command(uv, "pip", "install", "--python", ENVIRONMENT_DIRECTORY, *options)


def main() -> None:
    parser = argparse.ArgumentParser(description="Install Streamglass into .venv and start it.")
    parser.add_argument("--install-only", action="store_true", help="do not start the server")
    parser.add_argument("--group", action="append", default=[], help="also install this dependency group")
    arguments = parser.parse_args()
    print("Installing packages into .venv ...", file=sys.stderr)
    try:
        install_project(find_uv() or install_uv(), arguments.group)
    except KeyboardInterrupt:
        sys.exit("Setup was interrupted. Run the same command to resume it.")
    if not arguments.install_only:
        server = subprocess.Popen([str(ENVIRONMENT_DIRECTORY / SCRIPTS_DIRECTORY_NAME / "streamglass")])
        while server.returncode is None:
            with suppress(KeyboardInterrupt):  # the server also receives Ctrl-C, and saves its trainings first
                server.wait()
        sys.exit(server.returncode)


if __name__ == "__main__":
    main()
