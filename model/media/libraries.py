"""The libraries of the optional extra `media`, which are imported on first use."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

from ..errors import Refusal

REQUIREMENT = '"streamglass[media] @ git+URL"'
UV_TOOL_INSTALL = "uv tool install --reinstall --python 3.14 --no-build --no-binary-package streamglass"


def format_install_command() -> str:
    """The environment of a uv tool has a receipt, and no pip."""
    is_uv_tool = Path(sys.prefix, "uv-receipt.toml").exists()
    return f"{UV_TOOL_INSTALL if is_uv_tool else 'pip install'} {REQUIREMENT}"


def import_media_library(module_name: str) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError:
        raise Refusal(
            "media_library_missing",
            "Pictures and sound need the library {library}, which is not installed. "
            "With the URL of the repository, run: {command}",
            library=module_name.partition(".")[0],
            command=format_install_command(),
        ) from None
