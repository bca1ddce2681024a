"""Saliency on random architectures with every kind of intervention, and its limits."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings

from streamglass.model import Experiment, Refusal, analysis, load
from streamglass.model.analysis import Question, complete
from streamglass.model.analysis.saliency import integrated_gradients, limits
from streamglass.model.errors import LimitExceededError
from streamglass.model.runs.execution import execute_runs
from streamglass.model.transformer.cost import estimate_pass_flops
from tests.support.random_experiments import compute_logit_difference, draw_run_and_question, execute_run
from tests.support.random_models import build_random_model, build_small_config


def compute_occluded_metric(run, question, positions_by_stack):
    """Rerun the whole experiment, with hooks that zero rows of `embed.token`."""

    def create_tap(positions):
        return lambda value: value * ~np.isin(np.arange(value.shape[1]), positions)[:, None]

    taps = {f"{stack}.embed.token": create_tap(positions) for stack, positions in positions_by_stack.items()}
    return compute_logit_difference(execute_run(run.model, run.experiment, taps=taps), question)


@settings(max_examples=15)
@given(draw_run_and_question())
def test_occlusion_matches_one_full_run_per_token(case):
    run, question = case
    result = complete(analysis.compute_saliency(run, question, "occlusion"))
    total = float(compute_logit_difference(run, question))
    for stack, count in run.token_counts.items():
        expected = [total - compute_occluded_metric(run, question, {stack: [position]}) for position in range(count)]
        assert result["scores"][stack] == pytest.approx(expected, abs=2e-3 * max(1, abs(total)))


@settings(max_examples=15)
@given(draw_run_and_question())
def test_integrated_gradients_sum_to_difference_from_zeroed_embeddings(case):
    run, question = case
    result = complete(analysis.compute_saliency(run, question, "integrated_gradients"))
    scores = np.concatenate(list(result["scores"].values()))
    zeroed = compute_occluded_metric(run, question, {stack: range(count) for stack, count in run.token_counts.items()})
    assert abs(scores.sum() - (result["total"] - zeroed)) <= 0.02 * np.abs(scores).sum() + 1e-4


def test_occlusion_progress_reports_each_final_score_once():
    run = load("tiny-gpt").run("The cat sleeps on the sofa. " * 3 + "Zorblat 猫")
    question = Question(run.token_counts["decoder"] - 1, 5, 6)
    lines = [line for line in analysis.compute_saliency(run, question) if line]
    reported = sorted((token["position"], token["score"]) for line in lines for token in line["tokens"])
    assert reported == list(enumerate(complete(analysis.compute_saliency(run, question))["scores"]["decoder"]))
    assert 0 < lines[0]["done"] < lines[-1]["done"] == lines[-1]["total"]


def test_word_starts_set_spans_that_are_occluded_jointly():
    run, question = load("tiny-gpt").run("The cat sleeps on the"), Question(4, 5, 6)
    words = complete(analysis.compute_saliency(run, question, word_starts={"decoder": [3, 2, 3]}))["words"]["decoder"]
    assert [word["text"] for word in words] == ["The cat", " sleeps", " on the"]
    expected = question.total(run) - compute_occluded_metric(run, question, {"decoder": [3, 4]})
    assert words[2]["score"] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(Refusal, match="no position 5"):
        analysis.compute_saliency(run, question, word_starts={"decoder": [5]})
    with pytest.raises(Refusal, match=r"word_starts\.encoder"):
        analysis.compute_saliency(run, question, word_starts={"encoder": [1]})


@pytest.mark.parametrize("method", ["occlusion", "integrated_gradients"])
def test_work_above_limit_is_rejected_before_first_step(monkeypatch, method):
    """The estimate covers only the tokens up to the question's position."""
    run = load("tiny-gpt").run("The cat sleeps on the sofa. " * 6)
    monkeypatch.setattr(limits, "MAX_SALIENCY_FLOPS", 300 * estimate_pass_flops(run.config, 32) / 32)
    analysis.compute_saliency(run, Question(0, 5), method)
    with pytest.raises(LimitExceededError, match="Shorten the text"):
        analysis.compute_saliency(run, Question(41, 5), method)


def test_integrated_gradients_report_nonconvergence(monkeypatch):
    monkeypatch.setattr(integrated_gradients, "MAX_STEP_COUNT", 8)
    run = load("tiny-gpt").run("The Eiffel Tower is located in")
    with pytest.raises(Refusal, match="did not converge"):
        complete(analysis.compute_saliency(run, Question.of(run, " Paris"), "integrated_gradients"))


def test_integrated_gradients_reject_model_that_is_discontinuous_at_zero():
    no_biases = dict.fromkeys(["qkv_bias", "out_bias", "ffn_bias"], False)
    model = build_random_model(build_small_config(norm="rms", positions="rope", decoder_blocks=16, **no_biases))
    with pytest.raises(Refusal, match="jumps at zero"):
        complete(analysis.compute_saliency(model.run("a b c"), Question(2, 3, 4), "integrated_gradients"))


def test_python_hook_allows_only_occlusion():
    run = load("tiny-gpt").run("The cat sleeps", taps={"decoder.embed.stream": np.zeros_like})
    assert complete(analysis.compute_saliency(run, Question(2, 5)))["scores"]["decoder"] == pytest.approx(0, abs=1e-4)
    with pytest.raises(Refusal, match="Use occlusion"):
        analysis.compute_saliency(run, Question(2, 5), "integrated_gradients")


@pytest.mark.parametrize("token_count", [16, 300])
def test_integrated_gradients_stay_within_memory_estimate(token_count):
    config = build_small_config(
        width=64, heads=4, kv_heads=4, head_width=16, ffn_width=256, max_tokens=300, decoder_blocks=6
    )
    model = build_random_model(config)
    tracemalloc.start()
    try:
        [run] = execute_runs(model, [Experiment(model="random", text="a b c d " * (token_count // 4))], compact=True)
        job = analysis.compute_saliency(run, Question(token_count - 1, 3, 4), "integrated_gradients")
        next(line for line in job if line)  # the first batch of gradients
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes <= integrated_gradients.estimate_job_bytes(run)
