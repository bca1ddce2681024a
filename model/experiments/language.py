"""A speech model's forced tokens, and the detection of the language among them.

The decoder reads: the start token, the language, the task, and a token that turns timestamps off.
The language is the one that the baseline model predicts after the start token, unless the experiment names one.
"""

from collections.abc import Mapping

import numpy as np

from ..errors import Refusal, build_unsupported_field_error
from ..kernels.arrays import Array, Weights
from ..tokenization.vocabulary import Vocabulary
from ..transformer.config import Config
from ..transformer.forward import compute_logits
from ..transformer.stages import Stack
from .schemas import Experiment, OtherText

LANGUAGE_POSITION = 1


def list_forced_ids(vocabulary: Vocabulary, language: str | None) -> list[int]:
    """Return the ids that precede a decoder's target. With no `language`, its id is a placeholder until detection."""
    tokens, start_id = vocabulary.transcription, vocabulary.decoder_start_id
    assert start_id is not None
    if tokens is None:
        return [start_id]
    if tokens.task_id is None:
        return [start_id, tokens.no_timestamps_id]
    placeholder_id = min(tokens.language_ids.values())  # English
    language_id = placeholder_id if language is None else tokens.language_ids[language]
    return [start_id, language_id, tokens.task_id, tokens.no_timestamps_id]


def check_language(vocabulary: Vocabulary, experiment: Experiment) -> None:
    if experiment.language is None:
        return
    if not _has_language_token(vocabulary, experiment):
        raise build_unsupported_field_error("language")
    assert vocabulary.transcription
    if experiment.language not in vocabulary.transcription.language_ids:
        raise Refusal(
            "unknown_spoken_language",
            "This model has no language “{language}”. Its codes are: {codes}.",
            language=experiment.language,
            codes=sorted(vocabulary.transcription.language_ids),
        )


def needs_language_detection(vocabulary: Vocabulary, prompt: Experiment | OtherText) -> bool:
    return prompt.language is None and _has_language_token(vocabulary, prompt)


def detect_language_id(config: Config, weights: Weights, vocabulary: Vocabulary, start_output: Array) -> int:
    """Return the language token with the largest logit. `start_output` is the decoder's output at position 0, [d]."""
    assert vocabulary.transcription
    ids = np.array(list(vocabulary.transcription.language_ids.values()))
    return int(ids[compute_logits(config, weights, start_output, ids).argmax()])


def replace_language_id(token_ids: Mapping[Stack, list[int]], language_id: int) -> dict[Stack, list[int]]:
    decoder_ids = list(token_ids["decoder"])
    decoder_ids[LANGUAGE_POSITION] = language_id
    return {**token_ids, "decoder": decoder_ids}


def find_language(vocabulary: Vocabulary, decoder_ids: list[int]) -> str | None:
    """Return the code of the language token in `decoder_ids`, if they have one."""
    language_ids = vocabulary.transcription.language_ids if vocabulary.transcription else {}
    return next(
        (code for code, token_id in language_ids.items() if token_id in decoder_ids[: LANGUAGE_POSITION + 1]), None
    )


def _has_language_token(vocabulary: Vocabulary, prompt: Experiment | OtherText) -> bool:
    """A target that begins with the start token replaces all forced tokens."""
    if not (vocabulary.transcription and vocabulary.transcription.language_ids):
        return False
    return vocabulary.encode(prompt.target or "", add_special_tokens=False)[:1] != [vocabulary.decoder_start_id]
