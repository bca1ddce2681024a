"""Evaluation metrics for the built-in models. docs/builtin-models.md reports their values."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle
from random import Random
from typing import Any

import numpy as np

from streamglass.model import Model
from streamglass.model.analysis.head_detection import HeadPattern, find_heads
from streamglass.model.analysis.jobs import complete
from streamglass.model.recipes.synthetic.dataset import list_sentences
from streamglass.model.recipes.synthetic.person_names import PersonName, is_name_held_out, sample_pseudoword
from streamglass.model.recipes.synthetic.templates import Sentence

type HeadIndex = tuple[int, int]  # block, head
type CompletionCase = tuple[str, Sequence[str]]  # a prompt, and every accepted full text
type MaskedWordCase = tuple[list[str], int, set[str]]  # a sentence's words, the index to mask, the accepted words

NAME_REPETITION_TEMPLATES = (
    "{0} {1} … {0}",
    "{0} {1} is here. The cat sleeps on the sofa. {0}",
    "Yesterday I met {0} {1}. Hello, {0}",
    "{0} {1} plays the violin in an orchestra. Everybody admires {0}",
    "Em dic {0} {1}. El gat dorm al sofà. Gràcies, {0}",
    "Me llamo {0} {1}. Ayer conocí a Tomás Ibarra. {0}",
)


def build_ablations(heads: Iterable[HeadIndex], mode: str = "zero") -> list[dict[str, Any]]:
    return [{"station": f"decoder.{block}.self_attn", "head": head, "mode": mode} for block, head in heads]


def list_token_labels(model: Model, text: str) -> list[str]:
    return [token["text"] for token in model.vocabulary.label_tokens(model.vocabulary.encode(text))]


def predict_top_tokens(model: Model, text: str, token_count: int = 1, **fields: Any) -> dict[str, float]:
    """Return the top tokens' probabilities by label, at the mask token or else at the last position."""
    run, vocabulary = model.run(text, **fields), model.vocabulary
    ids = run.token_ids[run.output_stack]
    probs = run.tensor("probs", rows=len(ids) - 1 if vocabulary.mask_id is None else ids.index(vocabulary.mask_id))
    top_ids = np.argsort(-probs)[:token_count].tolist()
    return {vocabulary.label_token(token_id)["text"]: float(probs[token_id]) for token_id in top_ids}


def is_greedy_completion(model: Model, prompt: str, text: str, **fields: Any) -> bool:
    """Return whether greedy decoding extends `prompt` to `text`."""
    prompt_length, ids = len(model.vocabulary.encode(prompt)), model.vocabulary.encode(text)
    if len(ids) <= prompt_length:  # `text` only extends the last word of `prompt`
        return False
    predicted_ids = model.run(text, **fields).tensor("logits", rows=slice(prompt_length - 1, -1)).argmax(axis=-1)
    return bool(predicted_ids.tolist() == ids[prompt_length:])


def measure_completion_accuracy(model: Model, cases: Sequence[CompletionCase], **fields: Any) -> float:
    results = [any(is_greedy_completion(model, prompt, text, **fields) for text in texts) for prompt, texts in cases]
    return float(np.mean(results))


def build_completion_cases(sentences: Iterable[Sentence], prefix: str = "") -> list[CompletionCase]:
    """Return each distinct prompt with all dataset sentences that start with it. `prefix` is prepended to both."""
    texts = sorted(sentence.text for sentence in list_sentences())
    return [
        (prefix + prompt, [prefix + text for text in texts[bisect(texts, prompt) : bisect(texts, f"{prompt}\uffff")]])
        for prompt in dict.fromkeys(sentence.prompt for sentence in sentences)
    ]


def list_held_out_sentences(topic: str) -> list[Sentence]:
    return [sentence for sentence in list_sentences(topic) if sentence.is_held_out]


def build_name_copying_cases(names: Iterable[PersonName]) -> list[CompletionCase]:
    cases: list[CompletionCase] = []
    for (first_name, surname), template in zip(names, cycle(NAME_REPETITION_TEMPLATES)):
        prompt = template.format(first_name, surname)
        cases.append((prompt, [f"{prompt} {surname}"]))
    return cases


def sample_held_out_names(name_count: int) -> list[PersonName]:
    rng, names = Random(99), list[PersonName]()
    while len(names) < name_count:
        if is_name_held_out(name := (sample_pseudoword(rng), sample_pseudoword(rng))):
            names.append(name)
    return names


def compute_head_scores(model: Model, head_pattern: HeadPattern) -> dict[HeadIndex, float]:
    block_scores = complete(find_heads(model.run(".")))["scores"][head_pattern].values()
    return {(block, head): float(score) for block, row in enumerate(block_scores) for head, score in enumerate(row)}


def is_greedy_translation(model: Model, spanish: str, english: str) -> bool:
    """Return whether greedy decoding produces exactly `english`, followed by the end token."""
    predicted_ids = model.run(spanish, target=english)["logits"].argmax(axis=-1)
    return bool(predicted_ids.tolist() == [*model.vocabulary.encode(english), *model.vocabulary.end_ids])


def build_masked_word_cases(model: Model, sentences: Iterable[Sentence]) -> list[MaskedWordCase]:
    """Return one case per word of each sentence. It accepts every word that the dataset has in that context."""

    def split_sentence(sentence: Sentence) -> list[str]:
        return list_token_labels(model, sentence.text)[1:-1]

    words_by_context = defaultdict(set)
    for words in map(split_sentence, list_sentences()):
        for index, word in enumerate(words):
            words_by_context[*words[:index], None, *words[index + 1 :]].add(word)
    return [
        (words, index, words_by_context[*words[:index], None, *words[index + 1 :]])
        for words in map(split_sentence, sentences)
        for index, word in enumerate(words)
        if word[0].isalpha()
    ]


def measure_masked_word_accuracy(model: Model, cases: Sequence[MaskedWordCase], **fields: Any) -> float:
    results = []
    for words, index, accepted_words in cases:
        masked_text = " ".join([*words[:index], "[MASK]", *words[index + 1 :]])
        results.append(predict_top_tokens(model, masked_text, **fields).keys() <= accepted_words)
    return float(np.mean(results))
