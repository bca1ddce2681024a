"""Display labels for tokens, including tokens that hold only part of a UTF-8 character."""

import codecs
import re
from contextlib import suppress

from .portable.byte_alphabet import BYTE_BY_CHARACTER


def decode_token_bytes(token: str, is_byte_level: bool) -> bytes:
    """Return the bytes of the text that `token`, an entry of the tokenizer's vocabulary, represents."""
    if is_byte_level and all(character in BYTE_BY_CHARACTER for character in token):
        return bytes(BYTE_BY_CHARACTER[character] for character in token)
    if is_byte_fallback_token(token):
        return bytes.fromhex(token[3:5])
    return token.replace("▁", " ").encode()


def is_byte_fallback_token(token: str) -> bool:
    """Return whether `token` is SentencePiece's spelling of one byte, such as `<0xE7>`."""
    return re.fullmatch(r"<0x[0-9A-F]{2}>", token) is not None


def build_labels(token_bytes: list[bytes]) -> list[str]:
    """Return a label per consecutive token: `猫‹1/2›` for part of a character, `‹E7 8C›` for invalid UTF-8."""
    with suppress(UnicodeDecodeError):
        return [token.decode() for token in token_bytes]
    token_index_by_byte = [index for index, token in enumerate(token_bytes) for _ in token]
    labels, byte_offset = [""] * len(token_bytes), 0
    for character in codecs.decode(b"".join(token_bytes), "utf-8", "surrogateescape"):
        byte_count = len(character.encode("utf-8", "surrogateescape"))
        token_indices = sorted(set(token_index_by_byte[byte_offset : byte_offset + byte_count]))
        byte_offset += byte_count
        for part, index in enumerate(token_indices, 1):
            labels[index] += character if len(token_indices) == 1 else f"{character}‹{part}/{len(token_indices)}›"
    return [re.sub("[\udc80-\udcff]+", _format_invalid_bytes, label) for label in labels]


def _format_invalid_bytes(match: re.Match[str]) -> str:
    return f"‹{match[0].encode('utf-8', 'surrogateescape').hex(' ').upper()}›"
