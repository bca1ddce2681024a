"""The job that head ablation and activation patching share: one rerun per cell, with one row of cells per stage."""

import math
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from pydantic import Field, StrictInt

from ..errors import Refusal, check_index
from ..experiments.schemas import StrictModel
from ..interventions.base import Intervention
from ..transformer.names import get_stage_name
from .attribution_patching import estimate_effects
from .batched_reruns import MAX_BATCH_ROWS, BatchedReruns, Variant
from .jobs import Job, JobProgress

MIN_ESTIMATED_FLOPS = 3e11  # one or two seconds. A cheaper sweep gains nothing from estimates

type MetricsByStage = dict[str, list[float | None]]


class Refinement(StrictModel):
    """Estimate every cell from the gradient first. Then compute exact metrics, largest estimated effect first."""

    max_flops: float | None = Field(
        None, ge=0, strict=True, description="Stop once exact metrics have taken this many operations."
    )
    skip: dict[str, list[StrictInt]] = Field({}, description="By stage, the indices that need no exact metric.")


class SweepProgress(JobProgress):
    baseline: float
    station: str
    values: list[float | None]
    estimates: NotRequired[list[float | None]]


class SweepResult(TypedDict):
    baseline: float
    estimates: NotRequired[MetricsByStage]  # of the cells that have no exact metric; absent if there are none


@dataclass(frozen=True)
class SweptTensor:
    """Each cell applies `intervention` at one index only. `known_metrics` has the cells that need no rerun."""

    intervention: Intervention
    known_metrics: Mapping[int, float | None]  # None where the cell is undefined


class Sweep:
    """`cell_counts` has the tensor names in the order of the pass. Construction validates `refinement`."""

    def __init__(self, reruns: BatchedReruns, cell_counts: Mapping[str, int], refinement: Refinement | None) -> None:
        self._reruns, self._refinement = reruns, refinement
        # By stage name: the exact metrics so far, and the estimates of the cells that lack one
        self.metrics: MetricsByStage = {get_stage_name(name): [None] * count for name, count in cell_counts.items()}
        self._estimates: dict[str, dict[int, float]] = {}
        self._done = self._total = 0
        for stage_name, indices in refinement.skip.items() if refinement else ():
            if stage_name not in self.metrics:
                raise Refusal("not_swept", "“{name}” is not a stage of this sweep. Omit it.", name=stage_name)
            for index in indices:
                check_index("index", index, len(self.metrics[stage_name]))

    def run_job(self, tensors: Iterable[SweptTensor]) -> Job[SweepResult, SweepProgress]:
        """Fill `metrics`. `tensors` are those of `cell_counts`. The last stage runs first, as it is cheapest."""
        variants_by_stage: dict[str, list[Variant]] = {}
        interventions = []
        for tensor in tensors:
            interventions.append(tensor.intervention)
            variants_by_stage[get_stage_name(tensor.intervention.name)] = self._list_variants(tensor)
            yield None
        flops = sum(map(self._sum_flops, variants_by_stage.values()))
        refinement = self._refinement
        max_flops = math.inf if not refinement or refinement.max_flops is None else refinement.max_flops
        if refinement and flops > min(max_flops, MIN_ESTIMATED_FLOPS) and self._reruns.run.plan.is_tokenwise:
            self._total = int(min(flops, max_flops)) + len(interventions)
            yield from self._estimate_metrics(interventions, variants_by_stage)
            variants = [variant for row in variants_by_stage.values() for variant in row]
            yield from self._compute_rows(self._select_largest(variants, refinement.skip, max_flops))
        else:
            self._total = flops + len(interventions)
            yield from self._compute_rows(reversed(variants_by_stage.items()))
        result: SweepResult = {"baseline": self._reruns.baseline_metric}
        if any(self._estimates.values()):
            result["estimates"] = {stage_name: self._list_estimates(stage_name) for stage_name in self.metrics}
        return result

    def _list_variants(self, tensor: SweptTensor) -> list[Variant]:
        """Return the cells of `tensor` that need a rerun, and record the metrics of the others."""
        row, variants = self.metrics[get_stage_name(tensor.intervention.name)], []
        for index in range(len(row)):
            variant = Variant(tensor.intervention, index)
            if index not in tensor.known_metrics and self._reruns.can_affect_metric(variant):
                variants.append(variant)
            else:
                row[index] = tensor.known_metrics.get(index, self._reruns.baseline_metric)
        return variants

    def _estimate_metrics(
        self, interventions: Iterable[Intervention], variants_by_stage: Mapping[str, list[Variant]]
    ) -> Generator[SweepProgress | None]:
        reruns = self._reruns
        for item in estimate_effects(reruns.run, reruns.question, interventions):
            if item is None:
                yield None
                continue
            stage_name, metrics = get_stage_name(item[0]), (reruns.baseline_metric + item[1]).tolist()
            self._estimates[stage_name] = {cell.index: metrics[cell.index] for cell in variants_by_stage[stage_name]}
            self._done += 1
            yield {**self._report_progress(stage_name), "estimates": self._list_estimates(stage_name)}

    def _select_largest(
        self, variants: Iterable[Variant], skip: Mapping[str, list[int]], max_flops: float
    ) -> list[tuple[str, list[Variant]]]:
        """Return the variants to compute, each with its stage, and set the total of the progress reports."""

        def get_magnitude(variant: Variant) -> float:
            return abs(self._estimates[variant.stage_name][variant.index] - self._reruns.baseline_metric)

        skipped = {(stage_name, index) for stage_name, indices in skip.items() for index in indices}
        selected, flops = [], 0
        for variant in sorted(variants, key=get_magnitude, reverse=True):
            if flops < max_flops and (variant.stage_name, variant.index) not in skipped:
                selected.append((variant.stage_name, [variant]))
                flops += self._reruns.estimate_flops(variant)
        self._total = self._done + flops + len(selected)
        return selected

    def _compute_rows(self, rows: Iterable[tuple[str, list[Variant]]]) -> Generator[SweepProgress | None]:
        """Compute the variants of `rows` in their order, and report each stage that a batch has updated."""
        for group in self._group_rows(rows):
            metrics = yield from self._reruns.compute_metrics([variant for _, row in group for variant in row])
            for variant, metric in metrics.items():
                self.metrics[variant.stage_name][variant.index] = metric
                self._estimates.get(variant.stage_name, {}).pop(variant.index, None)
            self._done += self._sum_flops(metrics) + len(group)
            for stage_name in dict(group):
                yield self._report_progress(stage_name)

    def _group_rows(self, rows: Iterable[tuple[str, list[Variant]]]) -> Iterator[list[tuple[str, list[Variant]]]]:
        """Join consecutive `rows` while their variants fit in one batch."""
        group: list[tuple[str, list[Variant]]] = []
        group_row_count = 0
        for stage_name, variants in rows:
            row_count = sum(map(self._reruns.count_rows, variants))
            if group and group_row_count + row_count > MAX_BATCH_ROWS:
                yield group
                group, group_row_count = [], 0
            group.append((stage_name, variants))
            group_row_count += row_count
        yield group

    def _sum_flops(self, variants: Iterable[Variant]) -> int:
        return sum(map(self._reruns.estimate_flops, variants))

    def _list_estimates(self, stage_name: str) -> list[float | None]:
        return [self._estimates[stage_name].get(index) for index in range(len(self.metrics[stage_name]))]

    def _report_progress(self, stage_name: str) -> SweepProgress:
        return {
            "done": self._done,
            "total": self._total,
            "baseline": self._reruns.baseline_metric,
            "station": stage_name,
            "values": list(self.metrics[stage_name]),
        }
