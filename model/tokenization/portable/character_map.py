"""SentencePiece's precompiled normalization rules: a double-array trie from UTF-8 sequences to their replacements."""

import base64
import struct

LEAF_FLAG = 1 << 8
WIDE_OFFSET_FLAG = 1 << 9
VALUE_FLAG = 1 << 31


class CharacterMap:
    def __init__(self, encoded_map: str) -> None:
        content = base64.b64decode(encoded_map)
        [trie_size] = struct.unpack_from("<I", content)
        self._units: tuple[int, ...] = struct.unpack_from(f"<{trie_size // 4}I", content, 4)
        self._replacements = content[4 + trie_size :]  # each ends with a zero byte

    def find_replacement(self, text: str) -> str | None:
        """Return the replacement of the shortest prefix of `text` that has one."""
        index = _get_offset(self._units[0])
        for byte in text.encode().partition(b"\0")[0]:
            index ^= byte
            unit = self._units[index]
            if unit & (VALUE_FLAG | 0xFF) != byte:
                break
            index ^= _get_offset(unit)
            if unit & LEAF_FLAG:
                start = self._units[index] & ~VALUE_FLAG
                return self._replacements[start : self._replacements.index(0, start)].decode()
        return None


def _get_offset(unit: int) -> int:
    return unit >> 10 << (8 if unit & WIDE_OFFSET_FLAG else 0)
