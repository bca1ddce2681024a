"""Reusing the rows of an earlier run whose text starts with the same tokens."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..experiments.encoding import TokenIds
from ..experiments.schemas import INPUT_FIELDS, Experiment
from ..kernels.arrays import Array, freeze_array
from .run import Run

MIN_PREFIX_FRACTION = 1 / 8  # of the new text. A shorter prefix saves less time than copying its rows takes


@dataclass(frozen=True)
class Prefix:
    """`run` has the same encoder tensors as the new run, and the same first `length` rows in the decoder."""

    run: Run
    length: int


def find_longest_prefix(runs: Iterable[Run], experiment: Experiment, token_ids: TokenIds) -> Prefix | None:
    """Return the best of `runs` for `experiment`, or None if none saves work. They must be runs of its model."""
    ids, best = token_ids.get("decoder", []), None
    min_length = 0 if "encoder" in token_ids else max(1, MIN_PREFIX_FRACTION * len(ids))
    for run in runs:
        if run.token_ids.get("encoder") == token_ids.get("encoder") and _has_same_interventions(run, experiment):
            length = count_common_tokens(ids, run.token_ids["decoder"]) if run.is_extendable else 0
            if length >= min_length:
                best, min_length = Prefix(run, length), length + 1
    return best


def count_common_tokens(ids: list[int], other_ids: list[int]) -> int:
    """Return the length of the longest common prefix."""
    differences = (index for index, (left, right) in enumerate(zip(ids, other_ids, strict=False)) if left != right)
    return next(differences, min(len(ids), len(other_ids)))


def join_rows(prefix_tensor: Array, length: int, new_rows: Array | None) -> Array:
    """Return a copy of the first `length` rows of `prefix_tensor`, followed by any `new_rows`, along axis -2."""
    parts = [prefix_tensor[..., :length, :]] + ([] if new_rows is None else [new_rows])
    # Without `out`, the memory layout would depend on that of a single new row, and the copy could transpose.
    shape = (*prefix_tensor.shape[:-2], sum(part.shape[-2] for part in parts), prefix_tensor.shape[-1])
    return freeze_array(np.concatenate(parts, axis=-2, out=np.empty_like(prefix_tensor, shape=shape)))


def join_causal_patterns(prefix_pattern: Array, length: int, new_rows: Array | None) -> Array:
    """Like `join_rows`, for causal attention weights, [H, T, T]. The prefix's rows are 0 in the new columns."""
    if new_rows is None:
        return freeze_array(prefix_pattern[:, :length, :length].copy())
    head_count, _, token_count = new_rows.shape
    pattern = np.zeros((head_count, token_count, token_count), new_rows.dtype)
    pattern[:, :length, :length], pattern[:, length:] = prefix_pattern[:, :length, :length], new_rows
    return freeze_array(pattern)


def _has_same_interventions(run: Run, experiment: Experiment) -> bool:
    """A patch's positions are aligned from the end of the text, so with patches only the continuation may differ."""
    free_fields = {"continuation"} if experiment.patches else INPUT_FIELDS
    return run.plan.is_tokenwise and all(
        value == getattr(run.experiment, name) for name, value in experiment if name not in free_fields
    )
