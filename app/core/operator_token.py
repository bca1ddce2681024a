"""The operator's credential. It is stored under `--data`, so it survives a restart and replicas share it."""

import os
import re
import secrets
from pathlib import Path

TOKEN_FILENAME = "operator-token"
TOKEN_PATTERN = re.compile(rb"[\w-]{32,}")


def generate_token() -> str:
    return secrets.token_hex(24)


def load_or_create_token(data_directory: Path) -> str | None:
    """Return the first line of the token file, or None if the file is inaccessible or that line is malformed."""
    path = data_directory / TOKEN_FILENAME
    try:
        if not path.exists() or not path.stat().st_size:
            data_directory.mkdir(parents=True, exist_ok=True)
            # Replicas that start together may each append a line, and then all of them read the same first line.
            with open(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(f"{generate_token()}\n")
        first_line = path.read_bytes().partition(b"\n")[0].strip()
    except OSError:
        return None
    return first_line.decode() if TOKEN_PATTERN.fullmatch(first_line) else None


def is_valid_token(candidate: str, operator_token: str | None) -> bool:
    """Compare in constant time. If `operator_token` is None, the server has no operator."""
    return operator_token is not None and secrets.compare_digest(candidate.encode(), operator_token.encode())
