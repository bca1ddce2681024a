"""Detecting a truncated audio file by the byte counts in its container. FFmpeg decodes such a file without an error."""

import re
from collections.abc import Callable

SIZE_TOLERANCE_BYTES = 128  # some writers add their header or an ID3v1 tag to a size
MIN_WAV_PLACEHOLDER_SIZE = 0x7F00_0000  # a writer that cannot seek declares about 2 or 4 GB
MAX_MP4_BOX_COUNT = 10_000
OGG_HEADER_BYTES = 27
XING_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(?P<byte_count>.{4})", re.DOTALL)


def is_truncated(data: bytes, container: str) -> bool:
    """Return whether `data` is shorter than it declares. `container` is a key of `CONTAINER_SIGNATURES`."""
    return DECLARED_SIZE_READERS[container](data) > len(data) + SIZE_TOLERANCE_BYTES


def _read_wav_size(data: bytes) -> int:
    size = int.from_bytes(data[20:28] if data.startswith(b"RF64") else data[4:8], "little")
    return size + 8 if size < MIN_WAV_PLACEHOLDER_SIZE else 0


def _read_mp3_size(data: bytes) -> int:
    """Return the byte count in the first frame's Xing header. It omits the ID3v2 tag, so it is a lower bound."""
    offset = 0
    if data.startswith(b"ID3"):
        offset = 10 + sum(byte << 7 * index for index, byte in enumerate(reversed(data[6:10])))
    header = XING_HEADER.search(data, offset, offset + 64)
    return int.from_bytes(header["byte_count"]) if header else 0


def _read_mp4_size(data: bytes) -> int:
    """Return the end offset of the last `mdat` box."""
    offset = end_offset = 0
    for _ in range(MAX_MP4_BOX_COUNT):
        size, box_type = int.from_bytes(data[offset : offset + 4]), data[offset + 4 : offset + 8]
        if size == 1:  # a 64-bit size follows the type
            size = int.from_bytes(data[offset + 8 : offset + 16])
        if size < 8:
            break
        offset += size
        if box_type == b"mdat":
            end_offset = offset
    return end_offset


def _read_webm_size(data: bytes) -> int:
    """Return the end offset of the Segment element. Its size is a variable-length integer, with all ones if unknown."""
    offset = data.find(b"\x18\x53\x80\x67", 0, 256) + 4
    if not 4 <= offset < len(data):
        return 0
    length = 9 - data[offset].bit_length()
    mask = (1 << 7 * length) - 1
    size = int.from_bytes(data[offset : offset + length]) & mask
    return 0 if size == mask else offset + length + size


def _read_ogg_size(data: bytes) -> int:
    """Return the end offset of the last page. Some recorders omit the end-of-stream flag, so it is not required."""
    table_offset = data.rfind(b"OggS") + OGG_HEADER_BYTES
    segment_count = int.from_bytes(data[table_offset - 1 : table_offset])
    return table_offset + segment_count + sum(data[table_offset : table_offset + segment_count])


# Each returns 0 if the file declares no size.
DECLARED_SIZE_READERS: dict[str, Callable[[bytes], int]] = {
    "wav": _read_wav_size,
    "mp3": _read_mp3_size,
    "mp4": _read_mp4_size,
    "webm": _read_webm_size,
    "ogg": _read_ogg_size,
}
