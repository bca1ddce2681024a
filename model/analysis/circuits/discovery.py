"""The circuit jobs. Each function validates its arguments and checks the limits before it returns its job."""

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial

import numpy as np

from ...errors import LimitExceededError, Refusal, check_finite
from ...experiments.model_data import ModelData
from ...kernels.arrays import Array
from ...transformer.cost import MAX_FLOPS
from ..jobs import Job, JobProgress
from ..prompt_sets.metrics import Metric, check_metric
from ..prompt_sets.pairs import PairLike, encode_pairs
from .batches import split_into_batches
from .edge_patching import BASELINE_PASS_COUNT, measure_circuits
from .edge_scores import count_scoring_passes, list_midpoints, score_edges
from .graph import Edge, EdgeGraph
from .schemas import Circuit, CircuitEvaluation, CurvePoint, EdgeEffect, EdgeLike, EdgeReference
from .selection import MAX_CURVE_POINT_COUNT, choose_curve_sizes, select_edges
from .window_runs import WindowRunner

DEFAULT_EDGE_COUNT = 200
MAX_EDGE_COUNT = 50_000  # all of GPT-2's 32,491 fit
DEFAULT_STEP_COUNT = 5
MAX_STEP_COUNT = 64
MIN_RELATIVE_DIFFERENCE = 1e-5  # of the clean and corrupted metrics. A smaller one is float32 rounding

BYTES_PER_RESULT_EDGE = 1024  # its dicts and its JSON
BYTES_PER_MATRIX_CELL = 48  # the scores in float64, their temporaries and their order
FIXED_JOB_BYTES = 2 << 20  # the graph, the pairs and autograd's trace


class CircuitTask:
    """A model's graph and a validated set of pairs, with the progress of one job on them."""

    def __init__(self, model: ModelData, pairs: Sequence[PairLike], metric: Metric) -> None:
        check_metric(metric)
        self.model, self.metric, self.graph = model, metric, EdgeGraph(model.config)
        self.batches = split_into_batches(model.config, encode_pairs(model, pairs))
        self.pair_count = len(pairs)
        self._done = self._total = 0

    def schedule_passes(self, pass_count: int) -> None:
        """Declare the number of passes per batch that remain. Raise if they exceed `MAX_FLOPS`."""
        flops = sum(batch.estimate_flops(self.model.config, pass_count) for batch in self.batches)
        if flops > MAX_FLOPS:
            raise LimitExceededError(
                "too_much_circuit_work",
                "With {pairs} pairs this exceeds the compute limit of about one minute. The maximum is about {fits}.",
                pairs=self.pair_count,
                fits=int(self.pair_count * MAX_FLOPS / flops),
            )
        self._total = self._done + pass_count * sum(batch.row_count for batch in self.batches)

    def compute_scores(self, points: Sequence[float]) -> Job[Array]:
        """Return each edge's mean score over the pairs, [ports, sources], with gradients at `points`."""
        scores = np.zeros(self.graph.edge_mask.shape)
        for index in range(len(self.batches)):
            scores += yield from self._run_batch(index, partial(score_edges, self.graph, points=points))
        return check_finite(scores / self.pair_count, "logits")

    def measure_masks(self, build_masks: Callable[[], Iterable[Array]]) -> Job[Array]:
        """Return the metrics of the clean run, the corrupted run and each mask, [2 + masks, pairs]."""
        results = []
        for index in range(len(self.batches)):
            measure_batch = partial(measure_circuits, self.graph, masks=build_masks())
            results.append((yield from self._run_batch(index, measure_batch)))
        pair_indices = [pair.index for batch in self.batches for pair in batch.pairs]
        return np.concatenate(results, axis=1)[:, np.argsort(pair_indices)]

    def _run_batch(self, index: int, start_steps: Callable[[WindowRunner], Generator[int, None, Array]]) -> Job[Array]:
        batch = self.batches[index]
        steps = start_steps(WindowRunner(self.model, batch, self.metric))
        yield None
        while True:
            try:
                pass_count = next(steps)
            except StopIteration as stop:
                return stop.value
            self._done += pass_count * batch.row_count
            yield JobProgress(done=self._done, total=self._total) if pass_count else None


def find_circuit(
    model: ModelData,
    pairs: Sequence[PairLike],
    metric: Metric = "logit_difference",
    edge_count: int = DEFAULT_EDGE_COUNT,
    step_count: int = DEFAULT_STEP_COUNT,
) -> Job[Circuit]:
    """Score every edge with `step_count` gradients, keep a connected circuit of `edge_count` edges, and run it."""
    task = CircuitTask(model, pairs, metric)
    edge_count = min(edge_count, task.graph.edge_count)
    _check_range("edge_count", edge_count, 0, MAX_EDGE_COUNT)
    _check_range("step_count", step_count, 1, MAX_STEP_COUNT)
    task.schedule_passes(count_scoring_passes(step_count) + BASELINE_PASS_COUNT + MAX_CURVE_POINT_COUNT)

    def run_job() -> Job[Circuit]:
        scores = yield from task.compute_scores(list_midpoints(step_count))
        selection = select_edges(task.graph, scores, edge_count)
        sizes = choose_curve_sizes(selection.connected_sizes)
        task.schedule_passes(BASELINE_PASS_COUNT + len(sizes))
        evaluation = yield from _evaluate_prefixes(task, selection.edges, sizes)
        edges = [task.graph.describe_edge(edge, float(scores[edge])) for edge in selection.edges]
        return {**evaluation, "edges": edges, "total_edge_count": task.graph.edge_count}

    return run_job()


def evaluate_circuit(
    model: ModelData,
    pairs: Sequence[PairLike],
    edges: Sequence[EdgeLike],
    metric: Metric = "logit_difference",
    edge_counts: Sequence[int] = (),
) -> Job[CircuitEvaluation]:
    """Run the circuit of `edges` on `pairs`. The curve also has its prefixes of the lengths in `edge_counts`."""
    task = CircuitTask(model, pairs, metric)
    _check_range("edges", len(edges), 0, MAX_EDGE_COUNT)
    _check_range("edge_counts", len(edge_counts), 0, MAX_CURVE_POINT_COUNT)
    for edge_count in edge_counts:
        _check_range("edge_count", edge_count, 0, len(edges))
    kept_edges = [task.graph.find_edge(EdgeReference.model_validate(edge)) for edge in edges]
    sizes = sorted({*edge_counts, len(edges)})
    task.schedule_passes(BASELINE_PASS_COUNT + len(sizes))
    return _evaluate_prefixes(task, kept_edges, sizes)


def patch_edge(
    model: ModelData, pairs: Sequence[PairLike], edge: EdgeLike, metric: Metric = "logit_difference"
) -> Job[EdgeEffect]:
    """Path patching: corrupt only `edge` in the clean run, and recompute everything after it."""
    task = CircuitTask(model, pairs, metric)
    mask = task.graph.edge_mask.copy()
    mask[task.graph.find_edge(EdgeReference.model_validate(edge))] = False
    task.schedule_passes(BASELINE_PASS_COUNT + 1)

    def run_job() -> Job[EdgeEffect]:
        metrics = yield from task.measure_masks(lambda: [mask])
        clean, corrupted, patched = metrics.mean(axis=1).tolist()
        effects = (metrics[0] - metrics[2]).tolist()
        return EdgeEffect(clean=clean, corrupted=corrupted, patched=patched, effect=clean - patched, effects=effects)

    return run_job()


def estimate_job_bytes(model: ModelData, pairs: Sequence[PairLike], edge_count: int) -> int:
    """Estimate the peak memory of any of these jobs, for a circuit of `edge_count` edges."""
    task = CircuitTask(model, pairs, "logit_difference")
    batch_bytes = max(batch.estimate_bytes(model.config) for batch in task.batches)
    result_bytes = BYTES_PER_RESULT_EDGE * min(edge_count, task.graph.edge_count)
    return batch_bytes + result_bytes + BYTES_PER_MATRIX_CELL * task.graph.edge_mask.size + FIXED_JOB_BYTES


def _evaluate_prefixes(task: CircuitTask, edges: list[Edge], sizes: list[int]) -> Job[CircuitEvaluation]:
    metrics = yield from task.measure_masks(lambda: (task.graph.build_mask(edges[:size]) for size in sizes))
    clean, corrupted, *circuits = metrics.mean(axis=1).tolist()
    if abs(clean - corrupted) <= MIN_RELATIVE_DIFFERENCE * np.abs(metrics[:2]).mean():
        raise Refusal(
            "no_metric_difference",
            "The clean and corrupted texts have the same mean metric, so a circuit has nothing to explain. "
            "Use corrupted texts that change the answer.",
        )
    curve = [
        CurvePoint(edge_count=size, circuit=circuit, faithfulness=(circuit - corrupted) / (clean - corrupted))
        for size, circuit in zip(sizes, circuits, strict=True)
    ]
    circuit, faithfulness = curve[-1]["circuit"], curve[-1]["faithfulness"]
    return {"clean": clean, "corrupted": corrupted, "circuit": circuit, "faithfulness": faithfulness, "curve": curve}


def _check_range(field: str, value: int, minimum: int, maximum: int) -> None:
    if not minimum <= value <= maximum:
        raise (LimitExceededError if value > maximum else Refusal)(
            "count_out_of_range",
            "“{field}” is {value}, and must be from {minimum} to {maximum}.",
            field=field,
            value=value,
            minimum=minimum,
            maximum=maximum,
        )
