"""Media files in memory, and the references to them that an experiment holds."""

import hashlib
import math
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from ..errors import LimitExceededError, MissingMediaError, Refusal
from ..kernels.arrays import freeze_array
from ..transformer.input_layout import MediaKind
from ..transformer.media_settings import MediaSettings
from . import samples
from .base import MediaFeatures, MediaPreview
from .formats import build_format_error
from .readers import MEDIA_READERS

MEDIA_ID_PATTERN = re.compile("[0-9a-f]{64}")
MAX_FEATURE_BYTES = 2 << 20  # larger features are not cached


@dataclass(frozen=True, eq=False)
class Media:
    """A file whose format and header are valid. `create_media` checks them."""

    id: str  # the SHA-256 of `data`
    kind: MediaKind
    data: bytes = field(repr=False)
    _features: dict[MediaSettings, MediaFeatures] = field(default_factory=dict, init=False, repr=False)  # the latest

    @property
    def nbytes(self) -> int:
        """An upper bound, which does not change when features are cached."""
        return len(self.data) + MAX_FEATURE_BYTES

    def check_decoding_memory(self, max_bytes: int) -> None:
        if (byte_count := MEDIA_READERS[self.kind].estimate_decoding_bytes(self.data)) > max_bytes:
            raise LimitExceededError(
                "decoding_too_large",
                "Decoding this file would take {size} MB of memory, and this server allows {limit} MB. "
                "Save a smaller copy.",
                size=math.ceil(byte_count / 1e6),
                limit=max_bytes // 10**6,
            )

    def read_features(self, settings: MediaSettings) -> MediaFeatures:
        if features := self._features.get(settings):
            return features
        self._check_kind(settings.kind)
        features = MEDIA_READERS[self.kind].read_features(self.data, settings)
        features = MediaFeatures(freeze_array(features.values), features.content_count)
        if features.values.nbytes <= MAX_FEATURE_BYTES:
            self._features.clear()
            self._features[settings] = features
        return features

    def build_preview(self, settings: MediaSettings) -> MediaPreview:
        self._check_kind(settings.kind)
        return MEDIA_READERS[self.kind].build_preview(self.data, settings)

    def _check_kind(self, expected_kind: MediaKind) -> None:
        if self.kind != expected_kind and expected_kind == "image":
            raise Refusal("needs_image", "This model reads a picture, but the file is sound. Choose a picture.")
        if self.kind != expected_kind:
            raise Refusal("needs_audio", "This model reads sound, but the file is a picture. Choose a sound file.")


class MediaReference(str):
    """A file's id, which also holds the file.

    There is no table of files by id, so a plain string gives the engine no access to anyone's file.
    """

    media: Media

    @classmethod
    def from_media(cls, media: Media) -> Self:
        reference = cls(media.id)
        reference.media = media
        return reference


def get_max_media_bytes() -> int:
    return max((reader.max_bytes for reader in MEDIA_READERS.values()), default=0)


def check_media_size(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise LimitExceededError(
            "media_too_large", "The file exceeds the limit of {limit} MB. Use a smaller one.", limit=max_bytes // 10**6
        )


def create_media(data: bytes) -> Media:
    """Validate the size, the format and the header of `data`, without decoding it."""
    kind = next((kind for kind, reader in MEDIA_READERS.items() if reader.matches(data)), None)
    if kind is None:
        raise build_format_error(data)
    check_media_size(len(data), MEDIA_READERS[kind].max_bytes)
    MEDIA_READERS[kind].check_header(data)
    return Media(hashlib.sha256(data).hexdigest(), kind, data)


def read_media_file(path: Path) -> Media:
    max_bytes = get_max_media_bytes()
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise Refusal(
            "cannot_read_media", "The file {path} cannot be read: {reason}.", path=str(path), reason=error.strerror
        ) from None
    check_media_size(len(data), max_bytes)
    return create_media(data)


def open_media(source: str | Path | bytes) -> str:
    """Return the `media` of an experiment. A string is a path unless it names a sample: never pass a request's."""
    if isinstance(source, MediaReference) or (isinstance(source, str) and find_sample(source)):
        return source
    return MediaReference.from_media(
        create_media(source) if isinstance(source, bytes) else read_media_file(Path(source))
    )


def list_samples(kind: MediaKind | None = None) -> list[samples.MediaSample]:
    return [sample for sample in samples.SAMPLES if kind in (None, sample.kind)]


def find_sample(name: str) -> samples.MediaSample | None:
    return next((sample for sample in samples.SAMPLES if sample.name == name), None)


def resolve_media(name: str, kind: MediaKind) -> Media:
    """Return the file of an experiment's `media`. `kind` selects the samples that an error lists."""
    if isinstance(name, MediaReference):
        return name.media
    if sample := find_sample(name):
        return _load_sample(sample)
    if MEDIA_ID_PATTERN.fullmatch(name):
        raise build_missing_media_error(name)
    names = [sample.name for sample in list_samples(kind)]
    raise Refusal("unknown_sample", "There is no sample “{name}”. The samples are: {names}.", name=name, names=names)


def build_missing_media_error(media_id: str) -> MissingMediaError:
    return MissingMediaError(
        "media_missing", "The server does not hold this picture or sound. Open the file again.", id=media_id
    )


@cache
def _load_sample(sample: samples.MediaSample) -> Media:
    return read_media_file(Path(samples.__file__).parent / sample.filename)
