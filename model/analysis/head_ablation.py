"""The head ablation sweep: the metric with each attention head ablated in turn."""

from ..experiments.schemas import AblationMode
from ..interventions.ablation import ConstantReplacement
from ..runs.run import Run
from ..transformer.names import get_stage_name
from .batched_reruns import BatchedReruns
from .jobs import Job
from .question import Question
from .sweeps import MetricsByStage, Refinement, Sweep, SweepProgress, SweepResult, SweptTensor


class HeadSweep(SweepResult):
    heads: MetricsByStage


def sweep_heads(
    run: Run, question: Question, mode: AblationMode = "zero", refinement: Refinement | None = None
) -> Job[HeadSweep, SweepProgress]:
    """Ablate each head in turn, in addition to the interventions of `run`."""
    reruns = BatchedReruns(run, question)
    names = [f"{name}.z" for name, sublayer in run.config.sublayers.items() if sublayer.is_attention]
    sweep = Sweep(reruns, dict.fromkeys(names, run.config.heads), refinement)

    def build_tensor(name: str) -> SweptTensor:
        modes = {item.head: item.mode for item in run.experiment.ablations if item.station == get_stage_name(name)}
        unchanged_heads = [head for head in range(run.config.heads) if None in modes or modes.get(head) == mode]
        replacement = run.model.reference_means[name][:, None] if mode == "mean" else 0.0
        known_metrics = dict.fromkeys(unchanged_heads if run.plan.is_tokenwise else (), reruns.baseline_metric)
        return SweptTensor(ConstantReplacement(name, replacement), known_metrics)

    def run_job() -> Job[HeadSweep, SweepProgress]:
        result = yield from sweep.run_job(map(build_tensor, names))
        return {**result, "heads": sweep.metrics}

    return run_job()
