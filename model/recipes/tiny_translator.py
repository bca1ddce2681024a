"""The recipe of `tiny-translator`: Spanish-to-English translation of synthetic sentence pairs."""

from dataclasses import replace
from functools import cache
from random import Random

from ..model import Model
from ..registry.builtin.lesson import LESSON_CONFIG, SPECIAL_TOKENS
from ..tokenization.builders import build_word_tokenizer
from ..tokenization.vocabulary import Vocabulary
from ..training.loss import TrainingBatch
from ..transformer.config import Config
from ..transformer.inputs import build_inputs, pad_sequences
from .schedule import TrainingSchedule
from .synthetic.translation_pairs import sample_translation_pair

SCHEDULE = TrainingSchedule(steps=2000, matrix_rate=0.005, other_rate=0.003, decay=0.1)
CLAUSES_PER_BATCH = 72
CLAUSES_PER_SENTENCE = (1, 2, 1, 3, 1, 4)  # cycled by step, so that the sentences of a batch have similar lengths
START_ID, END_ID = range(len(SPECIAL_TOKENS))


@cache
def list_words_by_language() -> dict[str, list[str]]:
    rng = Random(0)
    pairs = [sample_translation_pair(rng, 2) for _ in range(5000)]
    spanish_words = {word for pair in pairs for word in pair.spanish.split()}
    english_words = {word for pair in pairs for word in pair.english.split()}
    return {"es": sorted(spanish_words), "en": sorted(english_words)}


@cache
def build_vocabulary() -> Vocabulary:
    words = sorted({word for words in list_words_by_language().values() for word in words})
    return Vocabulary(build_word_tokenizer(SPECIAL_TOKENS, words), decoder_start_id=START_ID, end_ids=(END_ID,))


@cache
def build_config() -> Config:
    """Return the config of the `lesson` model, with twice the width."""
    vocabulary_size = build_vocabulary().count_tokens()
    return replace(LESSON_CONFIG, vocabulary=vocabulary_size, width=64, head_width=32, ffn_width=256, max_tokens=32)


def train_model() -> Model:
    rng = Random(1)
    references = tuple((pair.spanish, pair.english) for pair in [sample_translation_pair(rng) for _ in range(20)])
    weights = SCHEDULE.train_weights(build_config(), sample_batch)
    return Model("tiny-translator", build_config(), weights, build_vocabulary(), references)


def sample_batch(rng: Random, step: int) -> TrainingBatch:
    vocabulary, clause_count = build_vocabulary(), CLAUSES_PER_SENTENCE[step % len(CLAUSES_PER_SENTENCE)]
    pairs = [sample_translation_pair(rng, clause_count) for _ in range(CLAUSES_PER_BATCH // clause_count)]
    source_ids, source_mask = pad_sequences([vocabulary.encode(pair.spanish) for pair in pairs])
    target_ids, target_mask = pad_sequences([[START_ID, *vocabulary.encode(pair.english), END_ID] for pair in pairs])
    inputs = build_inputs(
        build_config(), {"encoder": source_ids, "decoder": target_ids[:, :-1]}, attention_mask={"encoder": source_mask}
    )
    return TrainingBatch(inputs, target_ids[:, 1:], target_mask[:, 1:])
