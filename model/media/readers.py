"""The media readers, by kind."""

from typing import Any

from ..transformer.input_layout import MediaKind
from .audio import AUDIO_READER
from .base import MediaReader
from .image import IMAGE_READER

MEDIA_READERS: dict[MediaKind, MediaReader[Any]] = {
    "image": IMAGE_READER,
    "audio": AUDIO_READER,
}
