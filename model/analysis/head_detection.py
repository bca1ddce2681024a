"""Detection of head types from their attention on repeated random tokens, which carry no semantic signal."""

from random import Random
from typing import Literal, TypedDict

import numpy as np

from ..errors import Refusal, check_finite
from ..interventions.plan import plan_interventions
from ..kernels.arrays import Array, JsonVector
from ..runs.run import Run
from ..transformer.activation_cache import match_parts, run_with_cache
from ..transformer.cost import check_flop_limit, estimate_pass_flops
from ..transformer.inputs import build_inputs
from ..transformer.stages import Stack
from .jobs import Job

HeadPattern = Literal["previous", "duplicate", "induction", "first"]

PROBE_COUNT = 4
MAX_PERIOD = 30  # the number of random tokens in a probe before they repeat


class HeadScores(TypedDict):
    period: int
    scores: dict[HeadPattern, dict[str, JsonVector]]


def find_heads(run: Run) -> Job[HeadScores]:
    """Score each head by its mean attention weight from a token of the second repetition to

        previous:   the preceding token                duplicate:  the token's first occurrence
        induction:  the token after that occurrence    first:      position 0

    The interventions of `run` apply, except its patches, which are specific to its text.
    Cross-attention gets only the `first` score.
    """
    model, config, vocabulary = run.model, run.config, run.model.vocabulary
    config.check_reads_text()
    plan = plan_interventions(model, run.experiment.model_copy(update={"patches": ()}))
    all_ids = range(min(config.vocabulary, vocabulary.count_tokens()))
    ordinary_ids = [token_id for token_id in all_ids if token_id not in vocabulary.special_ids]
    period = min(MAX_PERIOD, len(ordinary_ids) - 1, (config.max_tokens - 2) // 2)
    if period < 3:
        raise Refusal(
            "too_small_to_probe", "This model's vocabulary or context length is too small for head detection."
        )
    check_flop_limit(lambda token_count: PROBE_COUNT * estimate_pass_flops(config, token_count), 2 * period + 2)

    queries = np.arange(period + 1, 2 * period + 1)
    keys_by_pattern: dict[HeadPattern, Array] = {
        "previous": queries - 1,
        "duplicate": queries - period,
        "induction": queries - period + 1,
        "first": np.zeros_like(queries),
    }

    samples = [Random(seed).sample(ordinary_ids, period + 1) for seed in range(PROBE_COUNT)]
    ids = {
        stack: np.array([_build_probe(run, stack, random_ids * 2, filler_id) for filler_id, *random_ids in samples])
        for stack in config.stacks
    }
    inputs = build_inputs(config, ids, run.experiment.masks)
    last_attention = [name for name, sublayer in config.sublayers.items() if sublayer.is_attention][-1]
    stages = config.select_stages(stop_at=last_attention)

    def run_job() -> Job[HeadScores]:
        scores: dict[HeadPattern, dict[str, Array]] = {head_pattern: {} for head_pattern in keys_by_pattern}
        outputs: dict[str, Array] = {}
        for index, stage in enumerate(stages):
            outputs[stage.output_name], patterns = run_with_cache(
                config,
                model.weights,
                inputs,
                plan.create_hook(),
                name_filter=match_parts("pattern"),
                start_at=stage.name,
                stop_at=stage.name,
                cached_activations=outputs,
            )
            for name in config.last_uses[stage.name]:
                del outputs[name]
            for name, pattern in patterns.items():
                for head_pattern, keys in keys_by_pattern.items():
                    if head_pattern == "first" or config.sublayers[stage.name].kind == "self_attn":
                        weights = check_finite(pattern[:, :, queries, keys], name)  # [PROBE_COUNT, H, period]
                        scores[head_pattern][stage.name] = weights.mean(axis=(0, 2))
            yield {"done": index + 1, "total": len(stages)} if patterns else None
        return {"period": period, "scores": scores}

    return run_job()


def _build_probe(run: Run, stack: Stack, ids: list[int], filler_id: int) -> list[int]:
    """Prepend the stack's start token, or `filler_id` if it has none. For an encoder, also append its end token."""
    if stack != run.config.stacks[0]:
        return [run.token_ids[stack][0], *ids]
    prefix, _, suffix = run.model.vocabulary.encode_segments(run.experiment.text)
    return [prefix[0] if prefix else filler_id, *ids, *(suffix[-1:] if stack == "encoder" else [])]
