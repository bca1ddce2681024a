"""Reading a picture as the patches that a vision transformer embeds."""

import io
from typing import TYPE_CHECKING

import numpy as np

from ..transformer.media_settings.image import CHANNEL_COUNT, ImageSettings
from .base import MediaFeatures, MediaPreview, MediaReader
from .image_decoding import decode_image, estimate_decoding_bytes, find_image_format, open_image

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_IMAGE_BYTES = 25_000_000
PREVIEW_QUALITY = 90


def check_image_header(data: bytes) -> None:
    with open_image(data):
        pass


def read_patches(data: bytes, settings: ImageSettings) -> MediaFeatures:
    """Return one row per patch. Its columns are the red values in row-major order, then the green, then the blue."""
    values = (np.asarray(_read_resized_image(data, settings)) * settings.scale).astype(np.float32)  # [y, x, channel]
    values = (values - np.array(settings.mean, np.float32)) / np.array(settings.std, np.float32)
    (row_count, column_count), size = settings.grid_shape, settings.patch_size
    patches = values.reshape(row_count, size, column_count, size, CHANNEL_COUNT).transpose(0, 2, 4, 1, 3)
    return MediaFeatures(patches.reshape(settings.patch_count, -1), settings.position_count)


def build_image_preview(data: bytes, settings: ImageSettings) -> MediaPreview:
    """Return the resized picture, with none of the file's metadata."""
    image, buffer = _read_resized_image(data, settings), io.BytesIO()
    image.info.clear()
    image.save(buffer, "JPEG", quality=PREVIEW_QUALITY, optimize=True)
    return MediaPreview("image/jpeg", buffer.getvalue())


def _read_resized_image(data: bytes, settings: ImageSettings) -> Image:
    return decode_image(data, settings.width, settings.height, settings.resample)


IMAGE_READER = MediaReader(
    max_bytes=MAX_IMAGE_BYTES,
    matches=lambda data: find_image_format(data) is not None,
    check_header=check_image_header,
    estimate_decoding_bytes=estimate_decoding_bytes,
    read_features=read_patches,
    build_preview=build_image_preview,
)
