"""Fetching Pyodide with npm and its wheels with pip. Each file is pinned by its SHA-256, and cached between builds."""

import hashlib
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from .errors import BuildError

PYTHON_VERSION = (3, 14)  # of Pyodide
WHEEL_PLATFORM = "pyemscripten_2026_0_wasm32"
MAX_OUTPUT_LINE_COUNT = 8  # of a failed command, in the error


@dataclass(frozen=True)
class PinnedPackage:
    name: str
    version: str
    sha256: str


PYODIDE = PinnedPackage("pyodide", "314.0.8", "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb")
# pydantic requires one exact version of pydantic-core, so the installed copy may not fit.
WHEELS = (
    PinnedPackage("numpy", "2.6.0", "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc"),
    PinnedPackage("pydantic", "2.14.4", "653a2ad9f6d8858529c77c72717d0ea991d6c6837fe683246b2f4b2bbfc3fadc"),
    PinnedPackage("pydantic-core", "2.50.5", "b2910ec0fa5aeb9bef70156f2b79f4783978fdcfaa7b2f1b5d1814458d2e79a1"),
)


def get_cache_directory() -> Path:
    return user_cache_path("streamglass", appauthor=False, ensure_exists=True)


def find_node_program(name: str) -> str:
    """Return the path of `node` or `npm`."""
    if path := shutil.which(name):
        return path
    raise BuildError(f"The build needs {name}, which is not on PATH. Install Node.js, which includes npm, and retry.")


def find_pip_command() -> list[str]:
    """An environment that uv made has no pip, but most interpreters bundle its wheel, which is executable."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    if (spec := importlib.util.find_spec("ensurepip")) and spec.origin:
        for wheel_path in Path(spec.origin).parent.glob("_bundled/pip-*.whl"):
            return [sys.executable, str(wheel_path / "pip")]
    if path := shutil.which("pip3") or shutil.which("pip"):
        return [path]
    raise BuildError(
        f"The build needs pip, which is neither in {sys.executable} nor on PATH. "
        "Install it (Debian and Ubuntu: apt install python3-pip), and retry."
    )


def fetch_package(package: PinnedPackage) -> Path:
    """Return the cached archive of `package`. Download it if it is absent or damaged."""
    path = get_cache_directory() / f"{package.name}-{package.version}.{'tgz' if package is PYODIDE else 'whl'}"
    if path.is_file() and _compute_sha256(path) == package.sha256:
        return path
    with tempfile.TemporaryDirectory(dir=path.parent) as directory:
        program, command = _build_download_command(package, directory)
        run_program(command, f"{program} could not download {package.name} {package.version}")
        [downloaded_path] = Path(directory).iterdir()
        if (sha256 := _compute_sha256(downloaded_path)) != package.sha256:
            raise BuildError(
                f"{program} downloaded {downloaded_path.name} with the SHA-256 {sha256}, but {package.sha256} is "
                f"pinned. Check which registry {program} is configured to use."
            )
        downloaded_path.replace(path)
    return path


def run_program(command: list[str], failure_message: str) -> None:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    if result.returncode:
        last_lines = (result.stdout + result.stderr).strip().splitlines()[-MAX_OUTPUT_LINE_COUNT:]
        raise BuildError("\n  ".join([f"{failure_message} (exit code {result.returncode}):", *last_lines]))


def _build_download_command(package: PinnedPackage, directory: str) -> tuple[str, list[str]]:
    """Return the program's name and the command. Neither executes any code of the package."""
    if package is PYODIDE:
        options = ["--ignore-scripts", "--loglevel=error", "--pack-destination", directory]
        return "npm", [find_node_program("npm"), "pack", f"{package.name}@{package.version}", *options]
    options = ["--quiet", "--no-deps", "--only-binary=:all:", "--dest", directory]
    options += ["--platform", WHEEL_PLATFORM, "--python-version", ".".join(map(str, PYTHON_VERSION))]
    return "pip", [*find_pip_command(), "download", f"{package.name}=={package.version}", *options]


def _compute_sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
