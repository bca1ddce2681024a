"""Reading the JSON files of a checkpoint directory. Each error names the file, but never its path on the server."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ..errors import Refusal
from ..tokenization.tokenizer_file import read_tokenizer_file
from ..tokenization.vocabulary import Vocabulary
from .errors import build_invalid_setting_error

TOKENIZER_FILENAME = "tokenizer.json"
PREPROCESSOR_FILENAME = "preprocessor_config.json"
GENERATION_FILENAME = "generation_config.json"


def decode_filename(path: Path) -> str:
    """Return `path.name` with U+FFFD for any bytes that are not UTF-8, so that it can be serialized as JSON."""
    return os.fsencode(path.name).decode(errors="replace")


@contextmanager
def convert_read_errors(path: Path) -> Iterator[None]:
    """Raise a `Refusal` if `path` is not a file, or if the `with` block raises any other exception."""
    with convert_parse_errors(path.name):
        if not path.is_file():
            raise Refusal("missing_file", "The model directory has no {file}. Copy it there.", file=path.name)
        yield


@contextmanager
def convert_parse_errors(filename: str) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # the tokenizers library raises no narrower type
        reason = getattr(error, "strerror", None) or str(error)  # `str` of an OSError includes the path
        raise Refusal(
            "broken_file", "{file} cannot be read ({reason}). Copy or download it again.", file=filename, reason=reason
        ) from None


def read_json(path: Path) -> dict[str, Any]:
    with convert_read_errors(path):
        return parse_json_object(path.read_bytes())


def parse_json_object(data: bytes) -> dict[str, Any]:
    content = json.loads(data)
    if not isinstance(content, dict):
        raise ValueError("the top-level value is not a JSON object")
    return content


def read_optional_json(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}


def read_vocabulary(directory: Path) -> Vocabulary:
    """Return the vocabulary in tokenizer.json, with no start, end or mask id."""
    path = directory / TOKENIZER_FILENAME
    with convert_read_errors(path):
        return read_tokenizer_file(path)


def parse_settings[Schema: BaseModel](
    schema: type[Schema], settings: dict[str, Any], filename: str = "config.json"
) -> Schema:
    """Validate `settings` in strict mode, which rejects "false" as a boolean and true as an integer."""
    try:
        return schema.model_validate_json(json.dumps(settings), strict=True)
    except ValidationError as error:
        first_error = error.errors()[0]
        setting = ".".join(map(str, first_error["loc"]))
        raise build_invalid_setting_error(setting, first_error["msg"], filename) from None
