"""A preview of a model during training: its continuation of one held-out prompt, and its attention on that prompt."""

import re
from typing import TypedDict

from ..analysis.overview import EncodedThumbnails, encode_thumbnails
from ..experiments.schemas import Experiment
from ..generation.decoding import generate
from ..generation.sampling import SamplingOptions
from ..kernels.arrays import Array
from ..model import Model
from ..runs.execution import execute_runs
from .corpus import Corpus

PROMPT_CHARACTERS = 16
PROMPT_SEARCH_CHARACTERS = 2000
SAMPLE_CHARACTERS = 96
SAMPLE_TEMPERATURE = 0.7


class TrainingPreview(TypedDict):
    sample: str
    attention: list[EncodedThumbnails]  # one per block
    attention_weights: list[list[list[list[float]]]]  # [block, head, query, key], without the masked later keys


def select_preview_prompt(corpus: Corpus) -> str:
    """Return a prompt from the held-out part that starts at a paragraph, or else at a line or a word."""
    text = corpus.decode_range(corpus.validation_start, corpus.validation_start + PROMPT_SEARCH_CHARACTERS)
    matches = (re.search(rf"{separator}(?=\S)", text[:-PROMPT_CHARACTERS]) for separator in ("\n\n", "\n", " "))
    start = next((match.end() for match in matches if match), 0)
    return text[start : start + PROMPT_CHARACTERS]


def build_preview(model: Model, prompt: str) -> TrainingPreview:
    [run] = execute_runs(model, [Experiment(model=model.id, text=prompt)], compact=True)
    attention_sublayers = [sublayer for sublayer in run.config.sublayers.values() if sublayer.is_attention]
    thumbnails = [encode_thumbnails(run, sublayer) for sublayer in attention_sublayers]
    weights = [_list_causal_weights(run[f"{sublayer.name}.pattern"]) for sublayer in attention_sublayers]
    return {"sample": _generate_sample(model, prompt), "attention": thumbnails, "attention_weights": weights}


def _list_causal_weights(pattern: Array) -> list[list[list[float]]]:
    """Return each head's lower triangle. A weight is the shortest decimal that identifies its float32."""
    return [[[float(str(weight)) for weight in row[: query + 1]] for query, row in enumerate(head)] for head in pattern]


def _generate_sample(model: Model, prompt: str) -> str:
    """Return `SAMPLE_CHARACTERS` tokens as text. When the context is full, generation resumes from its second half."""
    characters: list[str] = []
    while len(characters) < SAMPLE_CHARACTERS:
        run = model.run("".join([prompt, *characters])[-model.max_tokens // 2 :])
        token_count = min(model.max_tokens - len(run.get_decoder_ids()), SAMPLE_CHARACTERS - len(characters))
        tokens = generate(run, token_count, SamplingOptions(temperature=SAMPLE_TEMPERATURE, seed=len(characters)))
        characters += [model.vocabulary.decode([token["id"]]) for token in tokens]
    return "".join(characters)
