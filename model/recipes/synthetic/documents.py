"""The training documents of `tiny-gpt`: passages, stories in which names recur, and sequences of repeated tokens."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from .dataset import list_words, sample_language, sample_sentence
from .person_names import KNOWN_NAME_PARTS, NAME_TEMPLATES, PersonName, sample_name, sample_pseudoword
from .templates import Sentence, remove_segmentation


@dataclass(frozen=True)
class TextSpan:
    """A part of a document that starts and ends at token boundaries."""

    text: str
    is_in_loss: bool = True  # false for unpredictable text, so that the model does not learn to generate it
    is_subject: bool = False


def sample_passage(rng: Random, sentence_count: int) -> Iterator[TextSpan]:
    """Yield sentences, usually in one language. Subjects rarely repeat, so that generated text does not loop."""
    language, used_subjects = sample_language(rng), set[str]()
    for index in range(sentence_count):
        if rng.random() < 0.03:
            language = sample_language(rng)
        separator = _sample_separator(rng, language) if index else ""
        if rng.random() < 0.04:
            yield _sample_noise_span(rng, separator)
            separator = _sample_separator(rng, language)
        sentence = sample_sentence(rng, language)
        while sentence.subject in used_subjects and rng.random() < 0.9:
            sentence = sample_sentence(rng, language)
        used_subjects.add(sentence.subject)
        yield from _split_sentence(rng, sentence, separator)


def sample_story(rng: Random, sentence_count: int) -> Iterator[TextSpan]:
    """Yield repeated mentions of up to three full names, interleaved with unrelated sentences and noise."""
    language = sample_language(rng)
    names = [sample_name(rng, language) for _ in range(rng.choice((1, 2, 2, 3)))]
    mentioned_names: set[PersonName] = set()
    for index in range(sentence_count):
        separator, draw = _sample_separator(rng, language) if index else "", rng.random()
        if index and draw < 0.15:
            yield from _split_sentence(rng, sample_sentence(rng, language), separator)
        elif index and draw < 0.25:
            yield _sample_noise_span(rng, separator)
        else:
            name = rng.choice(names)
            yield from _sample_mention(rng, language, name, separator, is_repeated=name in mentioned_names)
            mentioned_names.add(name)


def sample_copying_sequence(rng: Random, token_count: int, min_length: int) -> tuple[list[int], list[bool]]:
    """Return random ids below `token_count` followed by repeated slices of them, and the loss mask.

    The loss covers each repeated slice from its second token on.
    """
    # With few distinct ids, one preceding token does not identify the source position, as with the letters of a name.
    distinct_ids = rng.sample(range(token_count), rng.choice((12, 24, 200, 200)))
    prefix = rng.choices(distinct_ids, k=rng.randint(4, min_length // 2))
    ids, loss_mask = list(prefix), [False] * len(prefix)
    while len(ids) < min_length:
        start = rng.choice((0, rng.randrange(len(prefix) - 2)))
        repeated_ids = prefix[start : start + rng.randint(3, 2 * len(prefix))]
        ids += repeated_ids
        loss_mask += [False] + [True] * (len(repeated_ids) - 1)
    return ids, loss_mask


def _sample_separator(rng: Random, language: str) -> str:
    return "\n" if rng.random() < 0.04 else "" if language == "zh" else " "


def _split_sentence(rng: Random, sentence: Sentence, separator: str) -> Iterator[TextSpan]:
    """Yield the spans before, of and after the subject. A leading article is sometimes lowercased, as users type it."""
    text = sentence.text
    if text.startswith(("The ", "El ", "La ")) and rng.random() < 0.05:
        yield TextSpan(separator + text.split()[0].lower(), is_in_loss=False)
        separator, text = "", text[text.index(" ") :]
    text = separator + text
    # The subject's first word may be capitalized or contracted, so it is located by its last word.
    *leading_words, last_word = sentence.subject.split()
    stop = text.index(last_word) + len(last_word) if last_word in text else 0
    article_length = len(leading_words[0]) if leading_words and leading_words[0].islower() else 0
    start = max(stop - len(sentence.subject) + article_length, 0)
    start -= text[:start].endswith(" ")
    yield from (TextSpan(text[:start]), TextSpan(text[start:stop], is_subject=True), TextSpan(text[stop:]))


def _sample_mention(
    rng: Random, language: str, name: PersonName, separator: str, *, is_repeated: bool
) -> Iterator[TextSpan]:
    """Yield `name` in a template, on its own, or between noise words. A new pseudoword is excluded from the loss."""
    draw = rng.random()
    uses_template = draw < 0.55
    if uses_template:
        prefix, suffix = remove_segmentation(rng.choice(NAME_TEMPLATES)[language], language).split("{N}")
    elif draw < 0.7:
        prefix, suffix = "", rng.choice((" …", " ...", "…", "...", ",", ".", ""))
        separator = separator or " " * is_repeated
    else:
        prefix = rng.choice(("", f"{_sample_noise_words(rng).capitalize()} "))
        suffix = rng.choice((".", f" {_sample_noise_words(rng)}.", f" {_sample_noise_words(rng)}."))
    prefix, (first_part, second_part) = separator + prefix, name
    leading_space, inner_space = " " * prefix.endswith(" "), " " * first_part[0].isupper()
    yield TextSpan(prefix.removesuffix(" "), is_in_loss=uses_template)
    yield TextSpan(leading_space + first_part, is_in_loss=_is_known_name_part(first_part) or is_repeated)
    yield TextSpan(inner_space + second_part, is_in_loss=_is_known_name_part(second_part) or is_repeated)
    yield TextSpan(suffix, is_in_loss=uses_template)


def _is_known_name_part(word: str) -> bool:
    return any(word in words for word_lists in KNOWN_NAME_PARTS.values() for words in word_lists)


def _sample_noise_span(rng: Random, separator: str) -> TextSpan:
    return TextSpan(separator + _sample_noise_words(rng) + rng.choice((".", ".", ",", "")), is_in_loss=False)


def _sample_noise_words(rng: Random) -> str:
    """Return one to four pseudowords or random known words, which simulate out-of-distribution input."""
    known_words = list_words(rng.choice(("en", "es", "ca")))
    pseudoword_flags = [rng.random() < 0.6 for _ in range(rng.randint(1, 4))]
    return " ".join(
        sample_pseudoword(rng).lower() if is_pseudoword else rng.choice(known_words)
        for is_pseudoword in pseudoword_flags
    )
