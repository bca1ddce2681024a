"""Decoding JPEG, PNG and WebP files with Pillow, within limits that are checked on the header."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..errors import LimitExceededError, Refusal
from .libraries import import_media_library

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE_PIXELS = 20_000
MAX_JPEG_SCAN_COUNT = 500  # each scan of a progressive JPEG is a pass over all pixels, and an encoder writes about 10
JPEG_SCAN_MARKER = b"\xff\xda"
COPY_BYTES_PER_PIXEL = 4
WHITE = (255, 255, 255, 255)


@dataclass(frozen=True)
class ImageFormat:
    name: str
    signature: bytes  # a regular expression
    max_megapixels: int


IMAGE_FORMATS = (
    ImageFormat("JPEG", rb"\xff\xd8\xff", 52),
    ImageFormat("PNG", rb"\x89PNG\r\n\x1a\n", 26),
    ImageFormat("WebP", rb"RIFF....WEBP", 26),
)

_decoding_lock = threading.Lock()  # a process holds one full-size image at a time


def find_image_format(data: bytes) -> ImageFormat | None:
    return next((item for item in IMAGE_FORMATS if re.match(item.signature, data, re.DOTALL)), None)


@contextmanager
def open_image(data: bytes) -> Iterator[Image]:
    """Yield the image with only its header read. Pillow's errors in the `with` block become a `Refusal`.

    Of an MPO file, which is a JPEG with a depth or gain map appended, it is the primary image.
    """
    image_format = find_image_format(data)
    assert image_format, "the caller checks the signature"
    pillow = import_media_library("PIL.Image")
    try:
        with pillow.open(io.BytesIO(data), formats=[image_format.name]) as image:
            _check_limits(image, image_format, data)
            yield image
    except pillow.DecompressionBombError:  # Pillow's own limit, which is higher
        raise _build_pixel_limit_error(image_format) from None
    except Refusal, MemoryError:
        raise
    except Exception:  # Pillow's parsers raise many types
        raise Refusal(
            "broken_image",
            "This {format} file is truncated or damaged. Save the picture again.",
            format=image_format.name,
        ) from None


def estimate_decoding_bytes(data: bytes) -> int:
    """Return an upper bound on the memory of `decode_image`. A plain JPEG needs only a second copy, to be rotated."""
    with open_image(data) as image:
        is_plain_jpeg = image.format in ("JPEG", "MPO") and image.mode == "RGB" and not image.info.get("progressive")
        return (2 if is_plain_jpeg else 4) * COPY_BYTES_PER_PIXEL * image.width * image.height


def decode_image(data: bytes, width: int, height: int, resample: int) -> Image:
    """Return the image upright, in 8-bit RGB on a white background, and resized with Pillow's filter `resample`."""
    image_ops = import_media_library("PIL.ImageOps")
    with _decoding_lock, open_image(data) as image:
        image.load()
        image_ops.exif_transpose(image, in_place=True)
        return _convert_to_rgb(image).resize((width, height), resample)


def _check_limits(image: Image, image_format: ImageFormat, data: bytes) -> None:
    if image.width * image.height > image_format.max_megapixels * 10**6 or max(image.size) > MAX_SIDE_PIXELS:
        raise _build_pixel_limit_error(image_format)
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise Refusal(
            "animated_image", "This {format} file is an animation. Save one frame of it.", format=image_format.name
        )
    if image.info.get("progressive") and data.count(JPEG_SCAN_MARKER) > MAX_JPEG_SCAN_COUNT:
        raise LimitExceededError(
            "too_many_scans",
            "This progressive JPEG has more than {limit} scans. Save the picture again.",
            limit=MAX_JPEG_SCAN_COUNT,
        )


def _build_pixel_limit_error(image_format: ImageFormat) -> LimitExceededError:
    return LimitExceededError(
        "too_many_pixels",
        "A {format} picture may have {limit} million pixels, and {side} on a side. This one has more. "
        "Save a smaller copy.",
        format=image_format.name,
        limit=image_format.max_megapixels,
        side=MAX_SIDE_PIXELS,
    )


def _convert_to_rgb(image: Image) -> Image:
    pillow = import_media_library("PIL.Image")
    if image.mode.startswith("I"):  # 16-bit grayscale, which `convert` would clip at 255
        values = np.asarray(image)
        is_transparent = values == image.info.get("transparency", -1)
        image = pillow.fromarray(np.where(is_transparent, np.uint8(255), (values >> 8).astype(np.uint8)))
    elif image.has_transparency_data:
        background = pillow.new("RGBA", image.size, WHITE)
        image = pillow.alpha_composite(background, image if image.mode == "RGBA" else image.convert("RGBA"))
        del background
    return image if image.mode == "RGB" else image.convert("RGB")
