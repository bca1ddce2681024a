"""The distance between the residual streams of two texts, at aligned positions."""

from typing import TypedDict

import numpy as np

from ..experiments.schemas import INPUT_FIELDS, OtherText
from ..interventions.patching import align_positions
from ..kernels.arrays import Array, JsonMatrix, compute_l2_norms
from ..runs.execution import execute_runs
from ..runs.predictions import LogitToken, find_prediction_position, get_top_tokens
from ..runs.prefix_reuse import count_common_tokens
from ..runs.run import Run
from ..tokenization.vocabulary import Token
from ..transformer.inputs import get_mask_type
from ..transformer.stages import Embedding, Stack, Sublayer


class StackComparison(TypedDict):
    tokens: list[Token]
    pairs: list[tuple[int, int]]
    names: list[str]
    distances: JsonMatrix


class StreamComparison(TypedDict):
    stacks: dict[Stack, StackComparison]
    next: list[LogitToken]


def compare(run: Run, source: OtherText | Run) -> StreamComparison:
    """`tokens` and `next` describe `source`. `distances` has one row per stage name and one column per pair."""
    source_run = resolve_source_run(run, source)
    shared_row_counts = count_shared_rows(run, source_run)

    def compare_stack(stack: Stack, alignment: dict[int, int]) -> StackComparison:
        names, positions, source_positions = run.config.list_stream_stages(stack), [*alignment], [*alignment.values()]
        streams = ((run[f"{name}.stream"][positions], source_run[f"{name}.stream"][source_positions]) for name in names)
        distances = np.stack([_compute_distances(*pair) for pair in streams])
        for row, name in zip(distances, names, strict=True):
            row[: shared_row_counts[name]] = 0
        tokens = source_run.tokens[stack]
        return {"tokens": tokens, "pairs": list(alignment.items()), "names": names, "distances": distances}

    return {
        "stacks": {stack: compare_stack(stack, alignment) for stack, alignment in align_runs(run, source_run).items()},
        "next": get_top_tokens(source_run, find_prediction_position(source_run)),
    }


def resolve_source_run(run: Run, source: OtherText | Run) -> Run:
    """Return `source` if it is a run, else its baseline run on the model of `run`."""
    if isinstance(source, Run):
        return source
    experiment = run.experiment.build_source_experiment(source)
    [source_run] = execute_runs(run.model, [experiment], earlier_runs=[run], compact=True)
    return source_run


def align_runs(run: Run, source_run: Run) -> dict[Stack, dict[int, int]]:
    """Map each stack's prompt positions in `run` to positions in `source_run`."""
    prompt_ids = run.model.encode_prompt(run.experiment)
    return {stack: align_positions(ids, source_run.token_ids[stack]) for stack, ids in prompt_ids.items()}


def count_shared_rows(run: Run, source_run: Run) -> dict[str, int]:
    """By stage name, return how many first rows are aligned with each other and mathematically equal in both runs.

    Their recorded values may differ by rounding, which depends on the shapes that each run was computed in.
    """
    ids, source_ids, runs = run.token_ids, source_run.token_ids, (run, source_run)
    interventions, source_interventions = (item.experiment.model_dump(exclude={*INPUT_FIELDS}) for item in runs)
    is_alike = interventions == source_interventions and not run.experiment.patches
    is_alike &= all(item.plan.is_tokenwise for item in runs)
    alignments, counts, row_count = align_runs(run, source_run), {}, 0
    is_equal = ids.get("encoder") == source_ids.get("encoder")
    for name, stage in run.config.stages.items():
        if isinstance(stage, Embedding):
            common_count = count_common_tokens(ids[stage.stack], source_ids[stage.stack])
            row_count = sum(alignments[stage.stack].get(position) == position for position in range(common_count))
        if not is_alike and any(name in item.plan.affected_stages for item in runs):
            is_equal = False
        if isinstance(stage, Sublayer) and ids[stage.stack] != source_ids[stage.stack]:
            is_equal &= get_mask_type(stage, run.experiment.masks) == "causal"
        counts[name] = row_count if is_equal else 0
    return counts


def _compute_distances(a: Array, b: Array) -> Array:
    """Return |a - b| relative to the mean of |a| and |b|, from 0 to 2, because stream norms grow with depth."""
    return compute_l2_norms(a - b) / np.maximum((compute_l2_norms(a) + compute_l2_norms(b)) / 2, 1e-30)
