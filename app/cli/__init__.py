"""The `streamglass` command, and the maintenance commands. Their messages are not translated."""

from .commands import main

__all__ = ["main"]
