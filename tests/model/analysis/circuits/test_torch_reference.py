"""Scores and runs on small random checkpoints, compared with an independent implementation in torch."""

import numpy as np
import pytest

from streamglass.model import analysis, load
from streamglass.model.analysis import Pair, complete
from streamglass.model.analysis.prompt_sets.pairs import encode_pairs
from tests.support.circuit_reference import CircuitReference, convert_edge
from tests.support.random_checkpoints import save_random_checkpoint

# They share a first token, differ in length and in their first difference, and are not sorted by either.
PAIRS = [
    Pair(clean="a cat sat on the red mat", corrupted="a cat sat in the red house", positive=[40, 41], negative=[50]),
    Pair(clean="a red house is", corrupted="a red city is", positive=[60], negative=[61, 62, 63]),
    Pair(clean="a city in France is", corrupted="a city in Paris it", positive=[70], negative=[]),
]
TOLERANCE = 1e-4  # relative to the largest value


@pytest.fixture(
    scope="module",
    params=[
        ("gpt2", "probability_difference"),
        ("gpt_neox", "logit_difference"),  # parallel blocks and partial RoPE
        ("mistral", "logit_difference"),  # Llama, with a window in every block
        ("qwen2", "probability_difference"),
        ("qwen3", "logit_difference"),  # QK-norm, and a window in one block
    ],
    ids=lambda param: param[0],
)
def task(request, tmp_path_factory):
    """The model, its reference, and its circuit of all edges."""
    model_type, metric = request.param
    directory = save_random_checkpoint(model_type, tmp_path_factory.mktemp(model_type))
    model = load(str(directory))
    circuit = complete(analysis.find_circuit(model, PAIRS, metric, edge_count=10_000, step_count=2))
    return model, CircuitReference(directory, metric), circuit


def measure_reference(model, reference, is_kept):
    return np.array([reference.measure_circuit(pair, is_kept) for pair in encode_pairs(model, PAIRS)])


def test_scores_match_reference_for_every_edge(task):
    model, reference, circuit = task
    pair_scores = [reference.score_edges(pair, [0.25, 0.75]) for pair in encode_pairs(model, PAIRS)]
    expected = {edge: np.mean([scores[edge] for scores in pair_scores]) for edge in pair_scores[0]}
    actual = {convert_edge(edge): edge["score"] for edge in circuit["edges"]}
    assert actual == pytest.approx(expected, abs=TOLERANCE * max(map(abs, expected.values())))
    assert circuit["total_edge_count"] == len(expected)


def test_curve_matches_reference_runs(task):
    model, reference, circuit = task
    clean, corrupted = (measure_reference(model, reference, lambda _, value=value: value).mean() for value in (1, 0))
    assert (circuit["clean"], circuit["corrupted"]) == pytest.approx((clean, corrupted), rel=TOLERANCE)
    for point in circuit["curve"][::3]:
        kept_edges = set(map(convert_edge, circuit["edges"][: point["edge_count"]]))
        expected = measure_reference(model, reference, kept_edges.__contains__).mean()
        assert point["faithfulness"] == pytest.approx((expected - corrupted) / (clean - corrupted), abs=1e-3)


def test_random_edge_subset_matches_reference_run(task):
    model, reference, circuit = task
    rng = np.random.default_rng(0)
    edges = [edge for edge in circuit["edges"] if rng.random() < 0.5]
    evaluation = complete(analysis.evaluate_circuit(model, PAIRS, edges, reference.metric))
    expected = measure_reference(model, reference, set(map(convert_edge, edges)).__contains__).mean()
    assert evaluation["circuit"] == pytest.approx(expected, rel=TOLERANCE)


def test_edge_effects_match_reference_in_pair_order(task):
    model, reference, circuit = task
    clean = measure_reference(model, reference, lambda _: True)
    for edge in {edge["input"]: edge for edge in reversed(circuit["edges"])}.values():  # the first of each input
        effects = clean - measure_reference(model, reference, convert_edge(edge).__ne__)
        result = complete(analysis.patch_edge(model, PAIRS, edge, reference.metric))
        assert result["effects"] == pytest.approx(effects, abs=TOLERANCE * np.abs(clean).max())
        assert result["effect"] == pytest.approx(effects.mean(), abs=TOLERANCE * np.abs(clean).max())
