"""The recipe of `tiny-bert`: masked language modeling on the synthetic sentences."""

from functools import cache, lru_cache
from itertools import chain
from random import Random

import numpy as np

from ..model import Model
from ..tokenization.builders import BERT_SPECIAL_TOKENS, build_bert_word_tokenizer
from ..tokenization.vocabulary import Vocabulary
from ..training.loss import TrainingBatch
from ..transformer.config import Config
from ..transformer.inputs import build_inputs, pad_sequences
from .schedule import TrainingSchedule
from .synthetic.dataset import build_word_pattern, list_sentences, sample_language, sample_sentence, split_words
from .synthetic.templates import LANGUAGES

SCHEDULE = TrainingSchedule(steps=7000, matrix_rate=0.006, other_rate=0.004, decay=0.05)
SENTENCES_PER_BATCH = 96
SENTENCES_PER_TEXT = (1, 1, 2, 1, 1, 4)  # cycled by step, so that the texts of a batch have similar lengths
MAX_TOKENS = 32
UNK_ID, CLS_ID, SEP_ID, MASK_ID = range(len(BERT_SPECIAL_TOKENS))
MASK_PROBABILITY = 0.17  # per token; every text has at least one mask token
UNKNOWN_PROBABILITY = 0.01  # per token; simulates out-of-vocabulary input


@cache
def list_words_by_language() -> dict[str, list[str]]:
    words_by_language = {language: set[str]() for language in LANGUAGES}
    for sentence in list_sentences():
        words_by_language[sentence.language].update(split_words(sentence.segmented_text.lower()))
    return {language: sorted(words) for language, words in words_by_language.items()}


@cache
def build_vocabulary() -> Vocabulary:
    words = chain(*list_words_by_language().values(), ".,?¿。，？")
    return Vocabulary(build_bert_word_tokenizer(words, build_word_pattern("")), mask_id=MASK_ID)


@cache
def build_config() -> Config:
    return Config(
        vocabulary=build_vocabulary().count_tokens(),
        width=64,
        heads=4,
        kv_heads=4,
        head_width=16,
        ffn_width=256,
        max_tokens=MAX_TOKENS,
        encoder_blocks=2,
        pre_norm=False,
        positions="learned",
        embed_norm=True,
        activation="gelu_tanh",
        output_dense=True,
    )


def train_model() -> Model:
    rng = Random(1)
    references = tuple((sample_sentence(rng, sample_language(rng)).text, None) for _ in range(20))
    weights = SCHEDULE.train_weights(build_config(), sample_batch)
    return Model("tiny-bert", build_config(), weights, build_vocabulary(), references)


def sample_batch(rng: Random, step: int) -> TrainingBatch:
    sentence_count = SENTENCES_PER_TEXT[step % len(SENTENCES_PER_TEXT)]
    texts = [_sample_text_ids(rng, sentence_count) for _ in range(SENTENCES_PER_BATCH // sentence_count)]
    ids, attention_mask = pad_sequences(texts)
    draws = np.random.default_rng(rng.getrandbits(64)).random(ids.shape)
    draws[~attention_mask | (ids < len(BERT_SPECIAL_TOKENS))] = np.inf
    is_masked = (draws < MASK_PROBABILITY) | (draws == draws.min(axis=1, keepdims=True))
    is_unknown = np.isfinite(draws) & (draws > 1 - UNKNOWN_PROBABILITY)
    input_ids = np.where(is_masked, MASK_ID, np.where(is_unknown, UNK_ID, ids))
    inputs = build_inputs(build_config(), {"encoder": input_ids}, attention_mask={"encoder": attention_mask})
    return TrainingBatch(inputs, ids, is_masked)


def _sample_text_ids(rng: Random, sentence_count: int) -> list[int]:
    language = sample_language(rng)
    sentences = [sample_sentence(rng, language) for _ in range(sentence_count)]
    ids = [token_id for sentence in sentences for token_id in _encode_text(sentence.text)]
    if rng.random() < 0.2:  # users often omit the final period
        ids.pop()
    return [CLS_ID, *ids[: MAX_TOKENS - 2], SEP_ID]


@lru_cache(maxsize=1 << 15)
def _encode_text(text: str) -> list[int]:
    return build_vocabulary().encode(text, add_special_tokens=False)
