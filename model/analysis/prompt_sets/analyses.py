"""Attribution, the head ablation sweep and activation patching, each run on every pair of a set and averaged."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NotRequired, TypedDict

from ...errors import LimitExceededError
from ...experiments.model_data import ModelData
from ...experiments.schemas import AblationMode, Experiment, OtherText
from ...interventions.plan import plan_interventions
from ...runs.execution import execute_runs
from ...runs.prefix_reuse import count_common_tokens
from ...runs.run import Run
from ...tokenization.vocabulary import Token
from ...transformer.cost import MAX_FLOPS, estimate_pass_flops, estimate_sublayer_flops
from ...transformer.names import get_stack
from ..activation_patching import PatchedPart, sweep_patches
from ..direct_logit_attribution import list_contributions
from ..head_ablation import sweep_heads
from ..jobs import Job, JobProgress
from ..sweeps import SweepProgress
from .distributions import Distribution, PartDistribution, PartValues, describe_parts, describe_values
from .metrics import Metric, PairQuestion, check_metric
from .pairs import MAX_PAIR_TOKEN_COUNT, EncodedPair, Pair, PairLike, encode_pairs

MAX_SET_FLOPS = 5 * MAX_FLOPS  # more than for other jobs, because a partial result is useful
MAX_SET_VALUES = 200_000  # parts times pairs
MAX_PARTIAL_RESULTS = 16


class SetResult(TypedDict):
    baseline: Distribution  # the metric of the clean texts
    parts: list[PartDistribution]


class SetPatching(SetResult):
    source: Distribution  # the metric of the corrupted texts
    tokens: dict[str, list[Token]]  # by stack, of the first longest pair. Each `position` indexes them
    source_tokens: dict[str, list[Token]]


class SetProgress(JobProgress):
    partial: NotRequired[SetResult]


class SetPatchingProgress(JobProgress):
    partial: NotRequired[SetPatching]


@dataclass(frozen=True)
class _Measurement:
    baseline: float
    values: PartValues
    source: float | None = None


type _MeasurePair = Callable[[Run, PairQuestion], Job[_Measurement, SweepProgress]]


def attribute_set(
    model: ModelData, pairs: Sequence[PairLike], *, experiment: Experiment | None = None
) -> Job[SetResult, SetProgress]:
    """Decompose the logit difference of each clean text. A probability has no such decomposition.

    The interventions of `experiment` apply, except its patches. Its text is unused.
    """
    task = _SetTask(model, pairs, "logit_difference", experiment)
    task.check_limits(lambda pair: 0, len(model.config.sublayers) * (model.config.heads + 2))

    def measure_pair(run: Run, question: PairQuestion) -> Job[_Measurement, SweepProgress]:
        yield None
        parts = list_contributions(run, question)
        return _Measurement(question.total(run), {(part["name"], part.get("head")): part["value"] for part in parts})

    return task.run_job(measure_pair, _summarize_measurements)


def sweep_set_heads(
    model: ModelData,
    pairs: Sequence[PairLike],
    metric: Metric = "logit_difference",
    mode: AblationMode = "zero",
    *,
    experiment: Experiment | None = None,
) -> Job[SetResult, SetProgress]:
    """Ablate each head in turn on each clean text. A part's value is the metric minus the metric without that head."""
    task = _SetTask(model, pairs, metric, experiment)
    task.check_limits(lambda pair: task.head_count / 2, task.head_count)

    def measure_pair(run: Run, question: PairQuestion) -> Job[_Measurement, SweepProgress]:
        sweep = yield from sweep_heads(run, question, mode)
        effects: PartValues = {
            (name, head): sweep["baseline"] - value
            for name, row in sweep["heads"].items()
            for head, value in enumerate(row)
            if value is not None
        }
        return _Measurement(sweep["baseline"], effects)

    return task.run_job(measure_pair, _summarize_measurements)


def sweep_set_patches(
    model: ModelData,
    pairs: Sequence[PairLike],
    metric: Metric = "logit_difference",
    part: PatchedPart = "stream",
    *,
    experiment: Experiment | None = None,
) -> Job[SetPatching, SetPatchingProgress]:
    """Copy one activation at a time from each corrupted text. A part's value is the resulting change of the metric.

    Pairs of different lengths are aligned at their last tokens.
    """
    task = _SetTask(model, pairs, metric, experiment)
    longest_pair = task.pairs[max(task.encoded_pairs, key=lambda pair: len(pair.clean_ids)).index]
    tokens, source_tokens = (
        {str(stack): model.vocabulary.label_tokens(ids) for stack, ids in model.encode_prompt(prompt).items()}
        for prompt in (OtherText(text=longest_pair.clean), OtherText(text=longest_pair.corrupted))
    )
    stage_count = len(model.config.stages)
    if part == "head":
        task.check_limits(lambda pair: task.head_count / 2, task.head_count)
    else:
        max_token_count = max(map(len, tokens.values()))
        task.check_limits(lambda pair: stage_count * _count_patch_passes(model, pair), stage_count * max_token_count)

    def measure_pair(run: Run, question: PairQuestion) -> Job[_Measurement, SweepProgress]:
        source = OtherText(text=task.pairs[question.pair.index].corrupted)
        sweep = yield from sweep_patches(run, question, source, part)
        changes: PartValues = {
            (name, index): value - sweep["baseline"]
            for name, row in sweep["totals"].items()
            for index, value in enumerate(row, 0 if part == "head" else len(tokens[get_stack(name)]) - len(row))
            if value is not None
        }
        return _Measurement(sweep["baseline"], changes, sweep["source"])

    def summarize_measurements(measurements: Sequence[_Measurement]) -> SetPatching:
        return {
            **_summarize_measurements(measurements, "head" if part == "head" else "position"),
            "source": describe_values([item.source for item in measurements]),
            "tokens": tokens,
            "source_tokens": source_tokens,
        }

    return task.run_job(measure_pair, summarize_measurements)


def _count_patch_passes(model: ModelData, pair: EncodedPair) -> float:
    """Estimate the cost of patching one stage at every position, in forward passes. The average stage is halfway."""
    token_count = len(pair.clean_ids)
    if model.config.family != "decoder":
        return token_count / 2
    changed_count = token_count - count_common_tokens(pair.clean_ids, pair.corrupted_ids)
    return changed_count * (changed_count + 1) / 2 / token_count / 2


def _summarize_measurements(measurements: Sequence[_Measurement], index_name: str = "head") -> SetResult:
    return {
        "baseline": describe_values([item.baseline for item in measurements]),
        "parts": describe_parts([item.values for item in measurements], index_name),
    }


class _SetTask:
    """Construction validates the arguments."""

    def __init__(
        self, model: ModelData, pairs: Sequence[PairLike], metric: Metric, experiment: Experiment | None
    ) -> None:
        check_metric(metric)
        self.model, self.metric = model, metric
        self.encoded_pairs = encode_pairs(model, pairs)
        self.pairs = [Pair.model_validate(pair) for pair in pairs]
        self.experiment = remove_input(experiment or Experiment(model=model.id, text=""))
        self.head_count = model.config.heads * sum(item.is_attention for item in model.config.sublayers.values())
        plan_interventions(model, self.experiment)

    def check_limits(self, count_passes: Callable[[EncodedPair], float], part_count: int) -> None:
        """`count_passes` estimates the forward passes of one pair, apart from its own run."""
        config, flops = self.model.config, []
        for pair in self.encoded_pairs:
            token_counts = dict.fromkeys(config.stacks, 1) | {config.stacks[0]: len(pair.clean_ids)}
            batched_flops = sum(
                estimate_sublayer_flops(config, sublayer, token_counts, min_row_count=1)
                for sublayer in config.sublayers.values()
            )
            flops.append(estimate_pass_flops(config, token_counts) + count_passes(pair) * batched_flops)
        max_pair_count = min(sum(total <= MAX_SET_FLOPS for total in accumulate(flops)), MAX_SET_VALUES // part_count)
        if max_pair_count < len(flops):
            raise LimitExceededError(
                "set_too_large",
                "On this model, {pairs} pairs of this length exceed the limit for one job. The maximum is {fits}.",
                pairs=len(flops),
                fits=max_pair_count,
            )

    def run_job[Result](
        self, measure_pair: _MeasurePair, summarize_measurements: Callable[[Sequence[_Measurement]], Result]
    ) -> Job[Result, Any]:
        measurements: list[_Measurement] = []
        pair_count = len(self.pairs)
        for pair, encoded_pair in zip(self.pairs, self.encoded_pairs, strict=True):
            [run] = execute_runs(self.model, [self.experiment.model_copy(update={"text": pair.clean})], compact=True)
            yield None
            pair_job = measure_pair(run, PairQuestion(encoded_pair.position, encoded_pair, self.metric))
            measurements.append((yield from self._rescale_progress(pair_job, len(measurements))))
            done = len(measurements)
            if done < pair_count and done % math.ceil(pair_count / MAX_PARTIAL_RESULTS) == 0:
                yield {"done": done, "total": pair_count, "partial": summarize_measurements(measurements)}
            else:
                yield {"done": done, "total": pair_count}
        return summarize_measurements(measurements)

    def _rescale_progress(
        self, pair_job: Job[_Measurement, SweepProgress], pair_index: int
    ) -> Generator[JobProgress | None, None, _Measurement]:
        """Progress within a pair is reported only in a set that is too small for whole pairs to fill a progress bar."""
        pair_count = len(self.pairs)
        while True:
            try:
                report = next(pair_job)
            except StopIteration as stop:
                return stop.value
            if report and pair_count < MAX_PARTIAL_RESULTS:
                yield {"done": pair_index + report["done"] / report["total"], "total": pair_count}
            else:
                yield None


def remove_input(experiment: Experiment) -> Experiment:
    """Return `experiment` without its texts, and without its patches, which refer to their positions."""
    empty = Experiment(model=experiment.model, text="")
    names = experiment.baseline.model_fields_set | {"patches"}
    return experiment.model_copy(update={name: getattr(empty, name) for name in names})


def estimate_job_bytes(model: ModelData, pairs: Sequence[PairLike] = ()) -> int:
    """A job retains the two runs of one pair. Without `pairs`, assume the longest that is allowed."""
    token_counts = [len(pair.clean_ids) for pair in encode_pairs(model, pairs)] if pairs else [MAX_PAIR_TOKEN_COUNT]
    return 2 * model.estimate_run_bytes(min(max(token_counts), model.max_tokens))
