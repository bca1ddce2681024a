"""The vocabulary of `tiny-gpt`: byte-level BPE in which every word of the synthetic dataset is one token.

Those words bypass the merges. If merges had to produce them, two thirds of the vocabulary would be word prefixes.
"""

from dataclasses import replace
from functools import cache
from random import Random

from ..tokenization.builders import train_byte_level_tokenizer
from ..tokenization.vocabulary import Vocabulary
from .synthetic.dataset import build_word_pattern, list_segmented_texts
from .synthetic.person_names import sample_pseudoword
from .synthetic.templates import LANGUAGES, remove_segmentation

END_TOKEN = "<|end|>"
MERGE_COUNT = 110


@cache
def build_vocabulary() -> Vocabulary:
    rng = Random(0)
    tokenizer = train_byte_level_tokenizer(
        word_pattern=build_word_pattern(" ?"),
        whole_word_texts=_list_text_variants(),
        merge_texts=[f" {sample_pseudoword(rng)}" for _ in range(20_000)],
        merge_count=MERGE_COUNT,
        special_tokens=[END_TOKEN],
    )
    vocabulary = Vocabulary(tokenizer)
    return replace(vocabulary, end_ids=tuple(vocabulary.special_ids))


def _list_text_variants() -> set[str]:
    """Return each text of the dataset with and without a leading space, plus lowercase articles and the ellipsis."""
    variants = {"the", "el", "la", "…", " …"}
    for language in LANGUAGES:
        for segmented_text in list_segmented_texts(language):
            text = remove_segmentation(segmented_text, language)
            variants |= {text} if language == "zh" else {text, f" {text}"}
    return variants
