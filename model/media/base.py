"""The interface of the reader of one kind of media. A reader works in memory: it writes no file and no log."""

from collections.abc import Callable
from dataclasses import dataclass

from ..kernels.arrays import Array


@dataclass(frozen=True)
class MediaFeatures:
    values: Array  # the input encoder's input, [rows, columns] in float32
    content_count: int  # the number of positions before the padding


@dataclass(frozen=True)
class MediaPreview:
    """A file that a browser can show or play, with the content that the model reads."""

    content_type: str
    data: bytes


@dataclass(frozen=True, kw_only=True)
class MediaReader[Settings]:
    max_bytes: int
    matches: Callable[[bytes], bool]  # by the file's signature
    check_header: Callable[[bytes], None]  # raises past a limit on pixels or seconds, without decoding
    estimate_decoding_bytes: Callable[[bytes], int] = lambda data: 0  # the peak, where it can far exceed a run's
    read_features: Callable[[bytes, Settings], MediaFeatures]
    build_preview: Callable[[bytes, Settings], MediaPreview]
