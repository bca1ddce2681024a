"""Building a prompt set for a model from a bundled task, a template or a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from ...errors import Refusal
from ...experiments.model_data import ModelData
from ...experiments.outputs import label_output
from ...tokenization.text_decoding import check_file_size, decode_text_file
from ...tokenization.vocabulary import Token
from ..jobs import Job, complete
from .answers import resolve_answers
from .csv_parsing import parse_table
from .metrics import Metric
from .pairs import Pair, PairDraft, attach_pair_number, check_pair_count, encode_pairs
from .presets import PRESETS
from .templates import Template, expand_template

DEFAULT_PAIR_COUNT = 16
HELD_OUT_OVERSAMPLING = 4  # candidates per held-out pair, because some repeat a clean text of the set


class PairData(TypedDict):
    clean: str
    corrupted: str
    positive: list[int]
    negative: list[int]


class PromptSet(TypedDict):
    pairs: list[PairData]
    held_out_pairs: list[PairData]  # of a bundled task: as many again, with other clean texts
    metric: Metric
    answers: list[Token]  # each id of `pairs` with its label


def build_prompt_set(
    model: ModelData,
    preset: str | None = None,
    *,
    template: Template | None = None,
    table: str | Path | None = None,
    pair_count: int = DEFAULT_PAIR_COUNT,
    seed: int = 0,
) -> PromptSet:
    """Return the pairs of a bundled task, a template, or a table: CSV text, or the `Path` of a CSV file.

    `pair_count` and `seed` do not apply to a table.
    """
    if isinstance(table, Path):
        check_file_size(table.stat().st_size)
        table, _ = decode_text_file(table.read_bytes())
    return complete(start_prompt_set(model, preset, template, table, pair_count, seed))


def start_prompt_set(
    model: ModelData, preset: str | None, template: Template | None, table: str | None, pair_count: int, seed: int
) -> Job[PromptSet]:
    """Validate the texts, and return the job that encodes the answers."""
    model.config.check_reads_text()
    check_pair_count(pair_count)
    match preset, template, table:
        case str(), None, None:
            return _return_in_job(_generate_preset(model, preset, pair_count, seed))
        case None, _, None if template is not None:
            drafts = expand_template(Template.model_validate(template), pair_count, seed)
        case None, None, str():
            drafts = parse_table(table)
        case _:
            raise Refusal("no_prompt_source", "Give exactly one of “preset”, “template” and “table”.")
    try:
        pairs = [Pair(clean=draft.clean, corrupted=draft.corrupted, positive=(0,), negative=()) for draft in drafts]
        return _resolve_drafts(model, drafts, [pair.position for pair in encode_pairs(model, pairs)])
    except Refusal as error:
        raise _locate_error(error, drafts) from None


def list_presets(model: ModelData) -> list[str]:
    """Return the bundled tasks whose words are single tokens of `model`."""
    return [name for name in PRESETS if not model.config.media and _supports_preset(model, name)]


def _supports_preset(model: ModelData, name: str) -> bool:
    try:
        _generate_preset(model, name, DEFAULT_PAIR_COUNT, 0)
    except Refusal:
        return False
    return True


def _generate_preset(model: ModelData, name: str, pair_count: int, seed: int) -> PromptSet:
    if name not in PRESETS:
        raise Refusal(
            "unknown_preset", "There is no bundled set “{name}”. Choose one of: {known}.", name=name, known=[*PRESETS]
        )
    generate_pairs, metric = PRESETS[name]
    unsupported_error = Refusal(
        "unsupported_preset",
        "This bundled set needs a decoder in which each of its words is one token. Choose another set or model.",
    )
    if model.config.family != "decoder":
        raise unsupported_error
    try:
        candidates = generate_pairs(model.vocabulary, (1 + HELD_OUT_OVERSAMPLING) * pair_count, seed)
        pairs = candidates[:pair_count]
        clean_texts = {pair.clean for pair in pairs}
        held_out_pairs = [pair for pair in candidates if pair.clean not in clean_texts][:pair_count]
        for group in filter(None, (pairs, held_out_pairs)):
            encode_pairs(model, group)
    except Refusal as error:
        raise unsupported_error from error
    return _describe_set(model, pairs, held_out_pairs, metric)


def _return_in_job(prompt_set: PromptSet) -> Job[PromptSet]:
    yield from ()
    return prompt_set


def _resolve_drafts(model: ModelData, drafts: Sequence[PairDraft], positions: Sequence[int]) -> Job[PromptSet]:
    pairs = []
    for index, (draft, position) in enumerate(zip(drafts, positions, strict=True)):
        try:
            with attach_pair_number(index):
                pairs.append(resolve_answers(model, draft, position))
        except Refusal as error:
            raise _locate_error(error, drafts) from None
        yield {"done": index + 1, "total": len(drafts)}
    return _describe_set(model, pairs, [], "logit_difference")


def _locate_error(error: Refusal, drafts: Sequence[PairDraft]) -> Refusal:
    """Prefix the message with the row of the invalid pair, if that is in a table."""
    if "pair" in error.params and (row := drafts[error.params["pair"] - 1].row):
        error.params["table_row"] = row
        error.args = (f"Row {row}: {error}",)
    return error


def _describe_set(model: ModelData, pairs: Sequence[Pair], held_out_pairs: Sequence[Pair], metric: Metric) -> PromptSet:
    answer_ids = sorted({token_id for pair in pairs for token_id in pair.positive + pair.negative})
    return {
        "pairs": list(map(_describe_pair, pairs)),
        "held_out_pairs": list(map(_describe_pair, held_out_pairs)),
        "metric": metric,
        "answers": [label_output(model, index) for index in answer_ids],
    }


def _describe_pair(pair: Pair) -> PairData:
    return {
        "clean": pair.clean,
        "corrupted": pair.corrupted,
        "positive": list(pair.positive),
        "negative": list(pair.negative),
    }
