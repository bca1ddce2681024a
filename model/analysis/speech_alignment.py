"""A speech model's greedy transcript, with the cross-attention of each word over time."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import TypedDict

import numpy as np

from ..errors import Refusal, check_index
from ..experiments.language import find_language
from ..generation.decoding import decode_continuation, generate
from ..kernels.arrays import Array
from ..runs.predictions import PredictedToken
from ..runs.run import Run
from ..summaries.summary import Row
from ..tokenization.words import Word, split_words
from ..transformer.activation_cache import run_with_cache
from ..transformer.inputs import add_batch_axis, build_inputs
from ..transformer.media_settings.audio import AudioSettings
from .jobs import Job
from .matrix_images import MatrixImage, encode_image
from .results import Result

MAX_UNIFORM_POSITION_COUNT = 150  # 3 seconds. Without it, a longer sound would give a word a longer interval

type Head = tuple[int, int]  # the decoder block, and the index in its cross-attention


class AlignedWord(Word):
    start_seconds: float  # of the interval that it attends to most
    stop_seconds: float
    peak: float  # its largest attention weight within the sound
    padding_weight: float  # its total attention weight on the silence that pads the sound


class SpeechAlignment(TypedDict):
    language: str | None  # the code of the language token that the decoder read
    text: str
    ended: bool  # false if the transcript stopped at the token limit
    ids: list[int]  # the whole decoder sequence, which `start` and `stop` of a word index
    heads: list[Head]  # those whose attention weights are averaged
    words: list[AlignedWord]
    attention: MatrixImage | None  # [words, positions with sound], each row divided by its `peak`


class SpeechAlignmentResult(Result):
    title = "Transcript"

    def generate_rows(self) -> Iterator[Row]:
        for word in self["words"]:
            yield {"word": word["text"], **{key: word[key] for key in ("start_seconds", "stop_seconds", "peak")}}


def align_transcript(run: Run, head: Head | None = None) -> Job[SpeechAlignment]:
    """Complete the transcript of `run` greedily, with its interventions, and align each word with the audio.

    A word's row is the mean cross-attention of the positions that predict its tokens. It is that of `head`, or by
    default the mean over the model's alignment heads that are not ablated.
    """
    settings = run.config.media
    if not isinstance(settings, AudioSettings):
        raise Refusal("needs_speech_model", "This needs a model that reads sound. Choose one, such as Whisper.")
    if head:
        check_index("block", head[0], run.config.decoder_blocks)
        check_index("head", head[1], run.config.heads)
    ids = run.get_decoder_ids()
    has_ended = bool(run.experiment.continuation) and ids[-1] in run.model.vocabulary.end_ids
    tokens = generate(run, 0 if has_ended else run.model.max_tokens - len(ids))
    return _align_tokens(run, settings, tokens, [head] if head else _select_default_heads(run, settings))


def find_attended_interval(weights: Array) -> range:
    """Return the consecutive positions whose total weight most exceeds a uniform weight per position."""
    uniform_weight = weights.sum() / min(len(weights), MAX_UNIFORM_POSITION_COUNT)
    sums = np.concatenate([[0], np.cumsum(weights - uniform_weight, dtype=np.float64)])
    stop = int((sums[1:] - np.minimum.accumulate(sums[:-1])).argmax()) + 1
    return range(int(sums[:stop].argmin()), stop)


def _select_default_heads(run: Run, settings: AudioSettings) -> list[Head]:
    """A model that lists no alignment heads uses every head of its last half of blocks, as OpenAI's code does."""
    blocks = range(run.config.decoder_blocks // 2, run.config.decoder_blocks)
    heads = list(settings.alignment_heads) or [(block, head) for block in blocks for head in range(run.config.heads)]
    ablated = {(ablation.station, ablation.head) for ablation in run.experiment.ablations}
    active_heads = [
        (block, head)
        for block, head in heads
        if ablated.isdisjoint((_name_sublayer(block), item) for item in (head, None))
    ]
    return active_heads or heads


def _name_sublayer(block: int) -> str:
    return f"decoder.{block}.cross_attn"


def _align_tokens(
    run: Run, settings: AudioSettings, tokens: Iterator[PredictedToken], heads: list[Head]
) -> Job[SpeechAlignment]:
    vocabulary, ids = run.model.vocabulary, list(run.get_decoder_ids())
    for token in tokens:
        ids.append(token["id"])
        yield None
    forced_ids = vocabulary.special_ids - set(vocabulary.end_ids)
    forced_count = max(1, len(list(takewhile(forced_ids.__contains__, ids[: len(run.get_decoder_ids())]))))
    transcript = decode_continuation(vocabulary, {**run.token_ids, "decoder": ids[:forced_count]}, ids[forced_count:])
    words = [
        word for word in split_words(vocabulary, ids[: len(ids) - transcript["ended"]]) if word["start"] >= forced_count
    ]
    pattern, content_count = _compute_mean_pattern(run, ids, heads), run.layouts["encoder"]["stop"]

    aligned_words: list[AlignedWord] = []
    rows = np.zeros((len(words), content_count), np.float32)
    for index, word in enumerate(words):
        weights = pattern[word["start"] - 1 : word["stop"] - 1].mean(axis=0)
        interval, peak = find_attended_interval(weights[:content_count]), float(weights[:content_count].max())
        rows[index] = weights[:content_count] / (peak or 1)
        aligned_words.append(
            {
                **word,
                "start_seconds": interval.start * settings.position_seconds,
                "stop_seconds": interval.stop * settings.position_seconds,
                "peak": peak,
                "padding_weight": float(weights[content_count:].sum()),
            }
        )
    return {
        "language": find_language(vocabulary, ids),
        "text": transcript["text"],
        "ended": transcript["ended"],
        "ids": ids,
        "heads": heads,
        "words": aligned_words,
        "attention": encode_image(rows, rows.shape, (1, 1), 1.0) if words else None,
    }


def _compute_mean_pattern(run: Run, ids: list[int], heads: Sequence[Head]) -> Array:
    """Run the decoder on `ids`, and return the mean attention weights of `heads`, [T, encoder positions]."""
    head_indices: dict[str, list[int]] = {}
    for block, head in heads:
        head_indices.setdefault(f"{_name_sublayer(block)}.pattern", []).append(head)
    _, sums = run_with_cache(
        run.config,
        run.model.weights,
        build_inputs(run.config, add_batch_axis({**run.token_ids, "decoder": ids}), run.experiment.masks),
        run.plan.create_hook(),
        name_filter=head_indices.__contains__,
        reduce_tensor=lambda name, pattern: pattern[0, head_indices[name]].sum(axis=0),
        start_at=run.config.get_embedding("decoder").name,
        cached_activations=run.tensors,
        kv_cache=run.create_kv_cache(0, len(ids)) if run.is_extendable else None,  # has the encoder's keys and values
    )
    return np.asarray(np.sum(list(sums.values()), axis=0) / len(heads))
