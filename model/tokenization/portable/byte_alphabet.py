"""Byte-level BPE writes printable bytes as themselves, and the other bytes as the code points from U+0100 upward."""

_PRINTABLE_BYTES = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
BYTE_BY_CHARACTER = {chr(byte): byte for byte in _PRINTABLE_BYTES} | {
    chr(0x100 + index): byte for index, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE_BYTES)))
}
CHARACTER_BY_BYTE = {byte: character for character, byte in BYTE_BY_CHARACTER.items()}
