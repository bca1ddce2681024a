"""The installed version, and the directories of installed packages."""

import importlib.metadata
import importlib.util
from functools import cache
from pathlib import Path


@cache
def get_version() -> str:
    return importlib.metadata.version("streamglass")


def find_package_directory(package_name: str) -> Path:
    """Return the directory of `package_name` without importing it."""
    spec = importlib.util.find_spec(package_name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(package_name)
    return Path(spec.origin).resolve().parent


STATIC_DIRECTORY = find_package_directory("streamglass.static")
TEMPLATE_DIRECTORY = find_package_directory("streamglass.templates")
