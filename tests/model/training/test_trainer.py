import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from streamglass.model.training.corpus import build_corpus
from streamglass.model.training.ngram_baseline import compute_ngram_losses
from streamglass.model.training.options import TrainingOptions
from streamglass.model.training.samples import generate_sample_text
from streamglass.model.training.trainer import Trainer
from streamglass.model.transformer.position_encodings import POSITION_ENCODINGS

LONG_CORPUS = build_corpus(generate_sample_text("zh").text[:20_000])
SHORT_CORPUS = build_corpus(generate_sample_text("en").text[:400])


def run_training(corpus, **options):
    """Train with a frozen clock, so that only `steps` limits the run. Return the trainer and its evaluations."""
    trainer = Trainer(corpus, TrainingOptions(**{"size": "small", "context": 32} | options), clock=lambda: 0.0)
    return trainer, [report for report in trainer.train_model() if report and "sample" in report]


@pytest.fixture(scope="module")
def finished_training():
    return run_training(LONG_CORPUS, steps=200)


@pytest.fixture(scope="module")
def overfitted_training():
    return run_training(SHORT_CORPUS, steps=2000)


def test_loss_falls_from_uniform_to_below_ngram_baseline(finished_training):
    trainer, evaluations = finished_training
    uniform_loss = math.log(len(set(LONG_CORPUS.decode_range(0, 20_000))) + 1)
    assert evaluations[0]["validation_loss"] == pytest.approx(uniform_loss, rel=0.1)
    assert trainer.outcome["validation_loss"] < trainer.outcome["count_model_loss"]
    assert (trainer.outcome["step"], trainer.outcome["ending"]) == (200, "finished")
    assert {weight.dtype for weight in trainer.best_model.weights.values()} == {np.dtype(np.float32)}


def test_preview_reflects_training_progress(finished_training):
    _, (first_evaluation, *_, last_evaluation) = finished_training
    training_text = LONG_CORPUS.decode_range(0, LONG_CORPUS.validation_start)

    def compute_known_bigram_fraction(evaluation):
        return np.mean(["".join(bigram) in training_text for bigram in itertools.pairwise(evaluation["sample"])])

    assert compute_known_bigram_fraction(first_evaluation) < 0.3
    assert compute_known_bigram_fraction(last_evaluation) > 0.85
    assert first_evaluation["attention"][0]["data"] != last_evaluation["attention"][0]["data"]


def test_outcome_losses_cover_exactly_validation_part(overfitted_training):
    trainer, _ = overfitted_training
    text, losses = SHORT_CORPUS.decode_range(0, 400), []
    for index in range(360, 400):
        window_stop = 400 - (399 - index) // 16 * 16  # of the window whose second half contains `index`
        probs = trainer.best_model.run(text[window_stop - 33 : index])["probs"]
        losses.append(-math.log(probs[-1, SHORT_CORPUS.ids[index]]))
    ngram_losses = dict(compute_ngram_losses(SHORT_CORPUS, np.arange(360, 400)))
    assert trainer.outcome["measured"] == 40
    assert trainer.outcome["validation_loss"] == pytest.approx(np.mean(losses), rel=1e-4)
    assert trainer.outcome["count_model_loss"] == pytest.approx(min(map(np.mean, ngram_losses.values())))


def test_trainer_stops_early_on_overfitting_and_keeps_best_model(overfitted_training):
    trainer, evaluations = overfitted_training
    best_evaluation = min(evaluations, key=lambda evaluation: evaluation["validation_loss"])
    assert trainer.outcome["ending"] == "memorising"
    assert 0 < trainer.outcome["best_step"] == best_evaluation["step"] < evaluations[-1]["step"] < 500
    assert trainer.outcome["validation_loss"] == pytest.approx(best_evaluation["validation_loss"])
    assert evaluations[-1]["training_loss"] < best_evaluation["training_loss"]


def test_validation_part_affects_neither_weights_nor_references():
    modified_corpus = replace(SHORT_CORPUS, ids=np.concatenate([SHORT_CORPUS.ids[:360], np.ones(40, np.int16)]))
    trainer, _ = run_training(SHORT_CORPUS, steps=12)
    modified_trainer, _ = run_training(modified_corpus, steps=12)
    for name, weight in trainer.averaged_weights.items():
        assert np.array_equal(weight, modified_trainer.averaged_weights[name]), name
    assert len(trainer.best_model.references) == 20
    assert all(text in SHORT_CORPUS.decode_range(0, 360) for text, _ in trainer.best_model.references)


def test_time_limit_excludes_time_between_job_steps():
    current_time = 0.0

    def advance_clock():
        nonlocal current_time
        current_time += 0.125
        return current_time

    trainer = Trainer(SHORT_CORPUS, TrainingOptions(size="small", seconds=2), advance_clock)
    for _ in trainer.train_model():
        current_time += 1000  # simulates time in the queue
    assert trainer.outcome["ending"] == "finished"
    assert trainer.step > 1
    assert 2 <= trainer.outcome["seconds"] < 3


def test_request_stop_evaluates_current_weights():
    trainer = Trainer(LONG_CORPUS, TrainingOptions(size="small"))
    for _ in trainer.train_model():
        if trainer.step == 8:
            trainer.request_stop()
    assert [trainer.outcome[key] for key in ("ending", "step", "best_step")] == ["stopped", 8, 8]


@pytest.mark.parametrize("position_encoding", POSITION_ENCODINGS)
def test_trainer_reduces_loss_with_every_position_encoding(position_encoding):
    corpus = build_corpus(generate_sample_text("es").text[:1000])
    trainer, evaluations = run_training(corpus, steps=6, positions=position_encoding)
    assert trainer.config.positions == position_encoding
    assert evaluations[-1]["training_loss"] < evaluations[0]["training_loss"] - 0.2


@pytest.mark.parametrize(
    ("text", "context_length"),
    [
        pytest.param("a" * 300, 256, id="one character"),
        pytest.param("a" + " " * 299, 33, id="spaces"),
        pytest.param("".join(map(chr, range(0x4E00, 0x4E00 + 5000))), 32, id="alphabet over the limit"),
        pytest.param("\r\u0301e" * 100, 32, id="combining marks"),
    ],
)
def test_degenerate_corpus_yields_model_that_accepts_any_text(text, context_length):
    trainer, _ = run_training(build_corpus(text), steps=1, context=context_length)
    assert all(math.isfinite(trainer.outcome[key]) for key in ("validation_loss", "count_model_loss"))
    ablations = [{"station": "decoder.0.self_attn", "head": 0, "mode": "mean"}]
    probs = trainer.best_model.run("مرحبا 🙂", ablations=ablations)["probs"]
    assert probs.sum(axis=-1) == pytest.approx(np.ones(7), abs=1e-5)  # the tolerance of a float32 sum


def test_preview_has_exact_attention_weights(finished_training):
    trainer, evaluations = finished_training
    [evaluation] = [item for item in evaluations if item["step"] == trainer.outcome["best_step"]]
    pattern = trainer.best_model.run(trainer.outcome["phrase"])["decoder.0.self_attn.pattern"]
    [heads] = evaluation["attention_weights"]
    weights = [[row + [0] * (len(rows) - len(row)) for row in rows] for rows in heads]
    np.testing.assert_allclose(weights, pattern, atol=1e-6)
