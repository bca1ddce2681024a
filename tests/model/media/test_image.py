import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from streamglass.model import Refusal
from streamglass.model.errors import LimitExceededError
from streamglass.model.media.files import create_media, list_samples, resolve_media
from streamglass.model.transformer.media_settings.image import ImageSettings
from tests.support.pictures import create_orientation_exif, create_random_image, encode_image

PHOTO = create_random_image()
VALID_FILES = {name: encode_image(PHOTO, name) for name in ("JPEG", "PNG", "WebP")}


def read_pixels(data, width, height):
    """Return the bytes that the model reads, [height, width, 3]."""
    image_settings = ImageSettings(width=width, height=height, patch_size=1, scale=1, mean=(0,) * 3, std=(1,) * 3)
    return create_media(data).read_features(image_settings).values.reshape(height, width, 3)


def declare_png_size(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + VALID_FILES["PNG"][24:29]
    return VALID_FILES["PNG"][:12] + header + struct.pack(">I", zlib.crc32(header)) + VALID_FILES["PNG"][33:]


def declare_jpeg_size(width, height):
    offset = VALID_FILES["JPEG"].index(b"\xff\xc0") + 5
    return VALID_FILES["JPEG"][:offset] + struct.pack(">HH", height, width) + VALID_FILES["JPEG"][offset + 4 :]


@pytest.mark.parametrize(("image_format", "options"), [("PNG", {}), ("WebP", {"lossless": True})])
@pytest.mark.parametrize(("orientation", "quarter_turns"), [(1, 0), (8, 1), (3, 2), (6, 3)])
def test_exif_orientation_rotates_image(image_format, options, orientation, quarter_turns):
    data = encode_image(PHOTO, image_format, exif=create_orientation_exif(orientation), **options)
    expected = np.rot90(np.asarray(PHOTO), quarter_turns)
    np.testing.assert_array_equal(read_pixels(data, expected.shape[1], expected.shape[0]), expected)


def test_16_bit_grayscale_is_scaled_and_not_clipped():
    image = Image.fromarray(np.array([[0, 257 * 100, 65535, 7]], np.uint16))
    assert read_pixels(encode_image(image, transparency=7), 4, 1)[0, :, 0].tolist() == [0, 100, 255, 255]


def test_transparent_pixels_are_composited_on_white():
    image = Image.fromarray(np.array([[[10, 20, 30, 0], [10, 20, 30, 255], [0, 0, 0, 51]]], np.uint8))
    assert read_pixels(encode_image(image), 3, 1).tolist() == [[[255] * 3, [10, 20, 30], [204] * 3]]


@pytest.mark.parametrize("image_format", VALID_FILES)
@pytest.mark.parametrize("kept_fraction", [0.05, 0.5, 0.9])
def test_truncated_file_is_rejected_with_its_format(image_format, kept_fraction):
    data = VALID_FILES[image_format]
    with pytest.raises(Refusal, match=f"This {image_format} file is truncated"):
        read_pixels(data[: int(len(data) * kept_fraction)], 4, 4)


@pytest.mark.parametrize("image_format", ["GIF", "AVIF", "PDF", "TIFF", "BMP"])
def test_unsupported_format_is_named(image_format):
    with pytest.raises(Refusal, match=f"^{image_format} files are not supported"):
        create_media(encode_image(PHOTO, image_format))


@pytest.mark.parametrize("image_format", ["PNG", "WebP"])
def test_animation_is_rejected(image_format):
    with pytest.raises(Refusal, match="animation"):
        create_media(encode_image(PHOTO, image_format, save_all=True, append_images=[create_random_image(seed=1)]))


@pytest.mark.parametrize(
    ("declare_size", "accepted_size", "rejected_size"),
    [
        (declare_jpeg_size, (8000, 6500), (8001, 6500)),
        (declare_jpeg_size, (8160, 6144), (16320, 12240)),  # phones with 50 and 200 megapixels
        (declare_png_size, (6500, 4000), (6500, 4001)),
        (declare_png_size, (1, 20_000), (1, 20_001)),
    ],
)
def test_pixel_limit_is_checked_on_header(declare_size, accepted_size, rejected_size):
    """The files have too little data for their size, so decoding either would raise another error."""
    assert create_media(declare_size(*accepted_size)).kind == "image"
    with pytest.raises(LimitExceededError, match="million pixels, and 20000 on a side"):
        create_media(declare_size(*rejected_size))


def test_byte_limit_is_checked():
    with pytest.raises(LimitExceededError, match="25 MB"):
        create_media(VALID_FILES["JPEG"].ljust(25_000_001))


def test_progressive_jpeg_with_too_many_scans_is_rejected():
    data = encode_image(PHOTO, "JPEG", progressive=True)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    with pytest.raises(LimitExceededError, match="scans"):
        create_media(data[:-2] + last_scan * 500 + data[-2:])


@settings(max_examples=60)
@given(st.sampled_from(list(VALID_FILES)), st.dictionaries(st.integers(0, 400), st.integers(0, 255), max_size=3))
def test_corrupted_file_is_decoded_or_rejected(image_format, replacements):
    data = bytes(replacements.get(offset, byte) for offset, byte in enumerate(VALID_FILES[image_format]))
    try:
        pixels = read_pixels(data, 4, 4)
    except Refusal:
        return
    assert 0 <= pixels.min() <= pixels.max() <= 255


def test_preview_is_upright_and_has_no_metadata():
    image = Image.new("RGB", (64, 32), "red")
    image.paste("blue", (32, 0, 64, 32))
    data = encode_image(image, "JPEG", exif=create_orientation_exif(6), comment="secret", xmp=b"secret")
    preview = create_media(data).build_preview(ImageSettings(width=32, height=32, patch_size=16))
    decoded = Image.open(io.BytesIO(preview.data))
    assert b"secret" not in preview.data and not decoded.getexif()
    np.testing.assert_allclose(np.asarray(decoded)[[0, -1], 0], [[255, 0, 0], [0, 0, 255]], atol=8)


def test_picture_samples_total_less_than_150_kb():
    assert 0 < sum(len(resolve_media(sample.name, "image").data) for sample in list_samples("image")) < 150_000
