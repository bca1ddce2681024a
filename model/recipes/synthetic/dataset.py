"""The synthetic dataset of `tiny-gpt` and `tiny-bert`: its sentences, its words, and its sampling distribution."""

import re
from functools import cache
from itertools import accumulate
from random import Random

from .everyday import generate_common_knowledge_sentences, generate_habit_sentences
from .geography import generate_fact_sentences
from .person_names import KNOWN_NAME_PARTS, NAME_TEMPLATES
from .templates import LANGUAGES, Sentence
from .word_senses import generate_word_sense_sentences

SENTENCE_GENERATORS = {  # by topic
    "habits": generate_habit_sentences,
    "facts": generate_fact_sentences,
    "senses": generate_word_sense_sentences,
    "common_knowledge": generate_common_knowledge_sentences,
}
_TOPIC_WEIGHTS = {"habits": 39, "facts": 44, "senses": 12, "common_knowledge": 5}
_LANGUAGE_WEIGHTS = {"en": 37, "es": 21, "ca": 21, "zh": 21}


@cache
def list_sentences(topic: str | None = None) -> list[Sentence]:
    """Return the sentences of `topic`, or of all topics, including the held-out ones."""
    if topic:
        return list(SENTENCE_GENERATORS[topic]())
    return [sentence for topic_name in SENTENCE_GENERATORS for sentence in list_sentences(topic_name)]


def list_segmented_texts(language: str) -> list[str]:
    """Return texts that together contain every form of every word of `language`."""
    first_parts, second_parts = KNOWN_NAME_PARTS["chinese" if language == "zh" else "latin"]
    names = [f"{first} {second}" for first, second in zip(first_parts, second_parts, strict=True)]
    name_texts = [template[language].format(N=name) for template in NAME_TEMPLATES for name in names]
    return [sentence.segmented_text for sentence in list_sentences() if sentence.language == language] + name_texts


@cache
def list_words(language: str) -> list[str]:
    words = {word for text in list_segmented_texts(language) for word in split_words(text)}
    return sorted(words, key=lambda word: (word.casefold(), word))


def split_words(segmented_text: str) -> list[str]:
    return re.findall(r"\w+'?", segmented_text)


def build_word_pattern(prefix_pattern: str) -> str:
    """Return a regex for one word or symbol after `prefix_pattern`. In Chinese it matches the longest known word."""
    chinese_words = "|".join(sorted(list_words("zh"), key=len, reverse=True))
    return rf"(?=\p{{Han}})(?:{chinese_words}|.)|{prefix_pattern}(?:[dlDL]['’]|[^\P{{L}}\p{{Han}}]+|[^\s\p{{L}}])"


def sample_language(rng: Random) -> str:
    return rng.choices(LANGUAGES, [_LANGUAGE_WEIGHTS[language] for language in LANGUAGES])[0]


def sample_sentence(rng: Random, language: str) -> Sentence:
    """Return a training sentence, never a held-out one."""
    sentences, cumulative_weights = _build_training_distribution(language)
    return rng.choices(sentences, cum_weights=cumulative_weights)[0]


@cache
def _build_training_distribution(language: str) -> tuple[list[Sentence], list[float]]:
    sentences, weights = [], []
    for topic, topic_weight in _TOPIC_WEIGHTS.items():
        topic_sentences = [
            sentence for sentence in list_sentences(topic) if sentence.language == language and not sentence.is_held_out
        ]
        weight_sum = sum(sentence.weight for sentence in topic_sentences)
        sentences += topic_sentences
        weights += [topic_weight * sentence.weight / weight_sum for sentence in topic_sentences]
    return sentences, list(accumulate(weights))
