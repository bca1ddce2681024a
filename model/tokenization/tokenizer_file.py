"""Reading and writing tokenizer.json. The file does not record which tokens are the start, end and mask tokens."""

import json
from pathlib import Path

from tokenizers import Tokenizer, models

from ..errors import Refusal
from .vocabulary import Vocabulary

FORMAT_VERSION = "1.0"


def read_tokenizer_file(path: Path) -> Vocabulary:
    """Return a vocabulary with no start, end or mask id. A malformed file raises a plain `Exception`."""
    content = path.read_text("utf-8-sig")
    try:
        tokenizer = Tokenizer.from_str(content)
    except Exception:
        _check_format_version(json.loads(content))
        raise
    if isinstance(tokenizer.model, models.BPE):
        tokenizer.model.dropout = None  # a training option, which skips merges at random
    return Vocabulary(tokenizer)


def _check_format_version(content: object) -> None:
    if isinstance(content, dict) and (version := content.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise Refusal(
            "unsupported_tokenizer_version",
            "tokenizer.json has format version {version}, and only {supported} is supported. "
            "Use the file that the model was published with, or create it with version 0.23 of the tokenizers library.",
            version=json.dumps(version).strip('"'),
            supported=FORMAT_VERSION,
        )


def write_tokenizer_file(vocabulary: Vocabulary, path: Path) -> None:
    vocabulary.tokenizer.save(str(path), pretty=False)
