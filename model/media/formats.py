"""The names of common file formats, by signature, for the error about a file that no reader accepts."""

import re

from ..errors import Refusal

# The first match wins. `....ftyp` is an ISO base media file, whose next four bytes are its brand.
SIGNATURES = {
    "HEIC": rb"....ftyp(hei[cmsx]|hev[cmsx]|mif1|msf1)",
    "AVIF": rb"....ftypavi[fs]",
    "QuickTime": rb"....ftypqt",
    "MP4": rb"....ftyp",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM....\x00\x00\x00\x00",
    "TIFF": rb"II\*\x00|MM\x00\*",
    "JPEG XL": rb"\xff\x0a|....JXL ",
    "JPEG 2000": rb"....jP  |\xff\x4f\xff\x51",
    "ICO": rb"\x00\x00\x01\x00",
    "Photoshop": rb"8BPS",
    "SVG": rb"(\xef\xbb\xbf)?\s*(<[?!].*)?<svg",
    "PDF": rb"%PDF",
    "ZIP": rb"PK\x03\x04",
    "AVI": rb"RIFF....AVI ",
    "AIFF": rb"FORM....AIF[FC]",
    "AMR": rb"#!AMR",
    "CAF": rb"caff",
    "FLAC": rb"fLaC",
    "Ogg": rb"OggS",
    "MIDI": rb"MThd",
    "WMA": rb"\x30\x26\xb2\x75",
    "AAC": rb"\xff[\xf0\xf1\xf8\xf9]",
    "TXT": rb"[^\x00-\x08\x0e-\x1f]+\Z",
}
MAX_SIGNATURE_BYTES = 1024


def build_format_error(data: bytes) -> Refusal:
    """The error names the format of `data`, and quotes none of its content."""
    head = data[:MAX_SIGNATURE_BYTES]
    if name := next((name for name, pattern in SIGNATURES.items() if re.match(pattern, head, re.DOTALL)), None):
        return Refusal(
            "unsupported_media_format",
            "{format} files are not supported. Use JPEG, PNG or WebP for a picture, and WAV, MP3 or M4A for sound.",
            format=name,
        )
    return Refusal(
        "unknown_media_format",
        "The file is empty or has an unknown format. "
        "Use JPEG, PNG or WebP for a picture, and WAV, MP3 or M4A for sound.",
    )
