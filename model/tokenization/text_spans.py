"""The characters of a text that a range of its tokens covers."""

from .vocabulary import Vocabulary, normalize_text


def extract_text_span(vocabulary: Vocabulary, text: str, positions: range) -> str:
    """Return the part of `text` at `positions` of `vocabulary.encode(text)`. Decoding may lose case and spacing."""
    text = normalize_text(text)
    prefix, body, _ = vocabulary.encode_segments(text)
    added_count = 0 if body[: len(prefix)] == prefix else len(prefix)
    offsets = vocabulary.tokenizer.encode(text, add_special_tokens=False).offsets
    return text[offsets[positions[0] - added_count][0] : offsets[positions[-1] - added_count][1]].strip()
