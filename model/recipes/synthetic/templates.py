"""The notation of the synthetic sentences.

A row is one phrase in four languages: `the cat | el gato | el gat | 猫`. Chinese is segmented, with a space between
words, which `remove_segmentation` deletes. A template is a row with `{placeholders}`, which other rows fill.
"""

import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

LANGUAGES = ("en", "es", "ca", "zh")

_CONTRACTIONS = {
    "es": ((r"\bde el ", "del "), (r"\ba el ", "al ")),
    "ca": ((r"\bde el ", "del "), (r"\ba el ", "al "), (r"\bde (?=[AEIOUÀ])", "d'")),
}


@dataclass(frozen=True)
class Sentence:
    language: str
    segmented_text: str  # with spaces between Chinese words too
    prompt: str  # the text before the answer
    subject: str
    weight: float  # its sampling weight within its topic
    is_held_out: bool

    @property
    def text(self) -> str:
        return remove_segmentation(self.segmented_text, self.language)


def split_rows(table: str) -> list[str]:
    return [line.strip() for line in table.strip().splitlines()]


def parse_row(row: str) -> dict[str, str]:
    """Return the phrase of each language."""
    return dict(zip(LANGUAGES, (cell.strip() for cell in row.split("|")), strict=True))


def remove_segmentation(segmented_text: str, language: str) -> str:
    return segmented_text.replace(" ", "") if language == "zh" else segmented_text


def is_text_held_out(text: str) -> bool:
    """Exclude 10% of all texts from training, by their hash, so that the recipes and the tests use the same split."""
    return zlib.crc32(text.encode()) % 10 == 0


def build_sentence(
    language: str, prefix: str, suffix: str, *, subject: str, weight: float, always_train: bool
) -> Sentence:
    """Join `prefix` and `suffix`. Sentences with the same prefix are held out together, unless `always_train`."""
    segmented_text = _apply_orthography(f"{prefix} {suffix}", language)
    prefix = _apply_orthography(prefix, language)
    # If the prefix's last word was contracted with the suffix's first, as in "del", the prompt ends before it.
    prompt = prefix if segmented_text.startswith(f"{prefix} ") else prefix.rpartition(" ")[0]
    return Sentence(
        language,
        segmented_text,
        remove_segmentation(prompt, language),
        remove_segmentation(subject, language),
        weight,
        is_held_out=not always_train and is_text_held_out(prefix),
    )


def fill_template(
    template: str,
    subject_row: str,
    answer_weights: Mapping[str, float],
    *,
    always_train: bool = False,
    total_weight: float = 1,
) -> Iterator[Sentence]:
    """Yield `template` in each language, with `subject_row` for `{S}` and each row in `answer_weights` for `{A}`.

    The weights of one language's sentences sum to `total_weight`.
    """
    subjects, weight_divisor = parse_row(subject_row), sum(answer_weights.values()) / total_weight
    for language, language_template in parse_row(template).items():
        subject = subjects[language]
        prefix, _, ending = language_template.replace("{S}", subject).partition(" {A}")
        for answer_row, answer_weight in answer_weights.items():
            suffix, weight = parse_row(answer_row)[language] + ending, answer_weight / weight_divisor
            yield build_sentence(language, prefix, suffix, subject=subject, weight=weight, always_train=always_train)


def _apply_orthography(text: str, language: str) -> str:
    """Apply the contractions of `language`, and capitalize the first letter."""
    for pattern, contraction in _CONTRACTIONS.get(language, ()):
        text = re.sub(pattern, contraction, text)
    return re.sub(r"\w", lambda match: match[0].upper(), text, count=1)
