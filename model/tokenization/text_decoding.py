"""Decoding a text file, in the encoding that the caller names or that chardet detects.

chardet is imported on first use, which is when a static site downloads it.
"""

import codecs
import re
from contextlib import suppress

from ..errors import LimitExceededError, Refusal

MAX_SMALL_FILE_BYTES = 128 * 1024  # of a file other than a training text
DOCUMENT_SIGNATURES = {b"%PDF-": "PDF", b"PK\x03\x04": "Word/ZIP", b"\xd0\xcf\x11\xe0": "Word", b"{\\rtf": "RTF"}
NON_TEXT_PATTERN = re.compile(r"[\x00\ud800-\udfff]")  # UTF-7 can encode an unpaired surrogate
LINE_BREAK_PATTERN = re.compile(r"\r\n?|\n")


def check_file_size(byte_count: int) -> None:
    if byte_count > MAX_SMALL_FILE_BYTES:
        raise LimitExceededError(
            "small_file_too_large",
            "The file has {size} bytes, and the limit is {limit}. Use a part of it.",
            size=byte_count,
            limit=MAX_SMALL_FILE_BYTES,
        )


def decode_text_file(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Return the text, with LF line breaks, and its encoding. Raise if `content` is not valid plain text."""
    for signature, file_type in DOCUMENT_SIGNATURES.items():
        if content.startswith(signature):
            raise Refusal(
                "document_file",
                "This is a {kind} file, not plain text. Save it as a .txt file, or copy its text and paste it.",
                kind=file_type,
            )
    encoding = _detect_encoding(content) if encoding is None else normalize_encoding_name(encoding)
    text = _decode_strictly(content, encoding)
    if match := NON_TEXT_PATTERN.search(text):
        code_point = f"U+{ord(match[0]):04X}"
        raise Refusal(
            "invalid_character",
            "Read as {encoding}, line {line} contains the character {character}, which plain text does not have. "
            "Remove it, or choose the file's encoding.",
            encoding=encoding,
            line=_count_lines(text[: match.start()]),
            character=code_point,
        )
    return LINE_BREAK_PATTERN.sub("\n", text), encoding


def normalize_encoding_name(name: str) -> str:
    """Return the name of Python's codec module. Raise for codecs that are not file encodings, such as `punycode`."""
    from chardet.registry import lookup_encoding

    with suppress(LookupError, ValueError):
        if lookup_encoding(codec_name := codecs.lookup(name).name):
            return codec_name.replace("-", "_")
    raise Refusal(
        "unknown_encoding",
        "“{encoding}” is not a known text encoding. Use a name such as utf-8, windows-1252 or gb18030.",
        encoding=name,
    )


def _detect_encoding(content: bytes) -> str:
    import chardet

    name = chardet.detect(content, max_bytes=len(content) + 1, compat_names=False, no_match_encoding=None)["encoding"]
    if name is None:
        raise Refusal(
            "not_text",
            "This file cannot be decoded as plain text: it is binary, or its encoding cannot be detected. "
            "If it is text, choose its encoding.",
        )
    if not name.startswith("utf"):
        _reject_damaged_utf8(content)
    return normalize_encoding_name(name)


def _reject_damaged_utf8(content: bytes) -> None:
    """One invalid byte makes chardet name a legacy encoding, which would garble every other non-ASCII character.

    Text in a legacy encoding has far fewer valid multibyte UTF-8 sequences than invalid ones.
    """
    valid_text = content.decode(errors="ignore")
    multibyte_count = len(valid_text) - len(valid_text.encode("ascii", "ignore"))
    invalid_count = len(content.decode(errors="replace")) - len(valid_text)
    if multibyte_count >= invalid_count > 0:
        _decode_strictly(content, "utf_8")


def _decode_strictly(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        offset = len(content) - len(error.object) + error.start  # `error.object` may lack the byte order mark
        line = _count_lines(content[:offset].decode(encoding, "replace"))
        if error.reason.startswith(("unexpected end", "truncated", "incomplete")):
            raise Refusal(
                "truncated_character",
                "Read as {encoding}, the file ends in the middle of a character, on line {line}. "
                "Copy the file again, or remove that character.",
                encoding=encoding,
                line=line,
            ) from None
        byte_value = f"0x{content[offset]:02X}"
        raise Refusal(
            "invalid_byte",
            "The byte {byte} on line {line} is not valid in {encoding}. Correct that line, or choose another encoding.",
            byte=byte_value,
            line=line,
            encoding=encoding,
        ) from None


def _count_lines(text: str) -> int:
    return len(LINE_BREAK_PATTERN.findall(text)) + 1
