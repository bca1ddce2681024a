"""The settings of a command, from its options and the environment."""

import sys
from typing import Any

from pydantic import ValidationError

from ..core.settings import Settings


def parse_settings(options: dict[str, Any]) -> Settings:
    """Merge `options` with the environment. If a value is invalid, exit with the name of its option or variable."""
    try:
        return Settings(**options)
    except ValidationError as error:
        failure = error.errors()[0]
        name = str(failure["loc"][0])
        source = f"--{name.replace('_', '-')}" if name in options else f"STREAMGLASS_{name.upper()}"
        sys.exit(f"{source} cannot be “{failure['input']}”. {failure['msg']}.")
