"""The activation patching sweep: the metric with one activation at a time copied from a source run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress
from typing import Literal

from ..errors import Refusal
from ..experiments.schemas import OtherText
from ..interventions.patching import RowPatch
from ..kernels.arrays import compute_l2_norms
from ..runs.run import Run
from ..runs.unchanged_rows import PATCH_TOLERANCE
from ..transformer.names import get_part, get_stack, get_stage_name
from .batched_reruns import BatchedReruns
from .jobs import Job
from .question import BaseQuestion
from .stream_comparison import align_runs, count_shared_rows, resolve_source_run
from .sweeps import MetricsByStage, Refinement, Sweep, SweepProgress, SweepResult, SweptTensor

PatchedPart = Literal["stream", "write", "head"]


class PatchSweep(SweepResult):
    source: float | None
    totals: MetricsByStage


def sweep_patches(
    run: Run,
    question: BaseQuestion,
    source: OtherText | Run,
    part: PatchedPart = "stream",
    refinement: Refinement | None = None,
) -> Job[PatchSweep, SweepProgress]:
    """Patch each stream or write at each position, or each head at all positions, from the baseline run of `source`.

    The metric is None at a position that has no aligned source position.
    """
    reruns, config, source_run = BatchedReruns(run, question), run.config, resolve_source_run(run, source)
    if source_run.has_interventions:
        raise Refusal("changed_source", "A patch source must be a baseline run. Remove the source's interventions.")
    if part == "head":
        cell_counts = {f"{name}.z": config.heads for name, stage in config.sublayers.items() if stage.is_attention}
    else:
        stage_names = [name for stack in config.stacks for name in config.list_stream_stages(stack)[part == "write" :]]
        cell_counts = {f"{name}.{part}": run.token_counts[get_stack(name)] for name in stage_names}
    sweep = Sweep(reruns, cell_counts, refinement)
    # Only this iterator refers to `source_run`, so once it is exhausted the job retains just the patched tensors.
    tensors = _iterate_patches(reruns, source_run, cell_counts)

    is_pooled = config.get_output_head().rows == "first"
    source_position = 0 if is_pooled else align_runs(run, source_run)[run.output_stack].get(question.position)
    source_metric = None
    if source_position is not None:
        source_metric = replace(question, position=source_position).total(source_run)

    def run_job() -> Job[PatchSweep, SweepProgress]:
        result = yield from sweep.run_job(tensors)
        return {**result, "source": source_metric, "totals": sweep.metrics}

    return run_job()


def _iterate_patches(reruns: BatchedReruns, source_run: Run, cell_counts: Mapping[str, int]) -> Iterator[SweptTensor]:
    run = reruns.run
    alignments, shared_row_counts = align_runs(run, source_run), count_shared_rows(run, source_run)
    for name, cell_count in cell_counts.items():
        stack, stage_name, source_tensor = get_stack(name), get_stage_name(name), source_run[name]
        alignment, shared_row_count = alignments[stack], shared_row_counts[stage_name]
        # An ablation overrides a patch. None stands for the whole sublayer.
        ablated_heads = {item.head for item in run.experiment.ablations if item.station == stage_name}
        known_metrics: dict[int, float | None] = {}
        if get_part(name) == "z":
            is_unchanged = None in ablated_heads or shared_row_count >= reruns.row_counts[stack]
            unchanged_cells = [head for head in range(cell_count) if is_unchanged or head in ablated_heads]
        else:
            known_metrics = dict.fromkeys(set(range(cell_count)) - alignment.keys())
            rows, source_rows = run[name][[*alignment]], source_tensor[[*alignment.values()]]
            is_equal = compute_l2_norms(rows - source_rows) <= PATCH_TOLERANCE * compute_l2_norms(rows)
            is_equal[:shared_row_count] = True
            is_equal |= get_part(name) == "write" and None in ablated_heads
            unchanged_cells = list(compress(alignment, is_equal))
        known_metrics |= dict.fromkeys(unchanged_cells, reruns.baseline_metric)
        yield SweptTensor(RowPatch(name, source_tensor, alignment), known_metrics)
