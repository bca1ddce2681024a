"""Saliency and steering, compared with forward hooks and autograd in torch."""

import numpy as np
import pytest

from streamglass.model import OtherText, analysis, load
from streamglass.model.analysis import Question, complete
from streamglass.model.registry.catalog import CATALOG
from tests.support.embedding_reference import EmbeddingReference
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.shared_models import load_gpt2

TEXT = "The capital of Peru is"
POSITIVE_TEXTS, NEGATIVE_TEXTS = ["a red house", "I like the cat"], ["it is in Paris"]
SCALE = 0.75


MODEL_NAMES = ["gpt2", "llama", "bert", "t5", pytest.param("pretrained", marks=pytest.mark.parity)]


@pytest.fixture(scope="module", params=MODEL_NAMES)
def models(request, tmp_path_factory):
    if request.param == "pretrained":
        return load_gpt2(), EmbeddingReference(CATALOG["gpt2"].find_cached_directory())
    directory = save_random_checkpoint(request.param, tmp_path_factory.mktemp(request.param))
    return load(str(directory)), EmbeddingReference(directory)


@pytest.fixture
def steered_run(models):
    """A run with steering after block 0. The reference has the same steering until the test ends."""
    model, reference = models
    name = f"{model.config.stacks[0]}.0.ffn.stream"
    steering = {"name": name, "positive": POSITIVE_TEXTS, "negative": NEGATIVE_TEXTS, "scale": SCALE}
    positive_ids, negative_ids = (
        [model.encode_prompt(OtherText(text=text)) for text in texts] for texts in (POSITIVE_TEXTS, NEGATIVE_TEXTS)
    )
    with reference.add_steering(0, positive_ids, negative_ids, SCALE):
        yield model.run(TEXT, target="a red" if len(model.config.stacks) > 1 else None, steering=[steering])


def build_question(run):
    """The position precedes the last, so that a causal decoder has a token with no effect."""
    return Question(run.token_counts[run.output_stack] - 2, 40, 50)


def compute_reference_logits(reference, token_ids):
    return reference.compute_logits(token_ids, reference.embed_tokens(token_ids)[None])[0].numpy()


def test_steered_logits_match_reference(models, steered_run):
    model, reference = models
    expected = compute_reference_logits(reference, steered_run.token_ids)
    np.testing.assert_allclose(steered_run["logits"], expected, atol=1e-4 * np.abs(expected).max())
    assert np.abs(model.run(TEXT, target=steered_run.experiment.target)["logits"] - expected).max() > 0.1


@pytest.mark.parametrize("models", [name for name in MODEL_NAMES if name != "bert"], indirect=True)
def test_steered_generation_matches_reference_without_kv_cache(models, steered_run):
    model, reference = models
    experiment, token_ids = steered_run.experiment, dict(steered_run.token_ids)
    for token in model.generate(TEXT, 5, target=experiment.target, steering=experiment.steering)["tokens"]:
        assert token["id"] == compute_reference_logits(reference, token_ids)[-1].argmax()
        token_ids["decoder"] = [*token_ids["decoder"], token["id"]]


def test_occlusion_of_tokens_and_words_matches_reference(models, steered_run):
    question, spans, scores, offset = build_question(steered_run), [], [], 0
    result = complete(analysis.compute_saliency(steered_run, question, "occlusion"))
    for stack, count in steered_run.token_counts.items():
        spans += [(offset + position, offset + position + 1) for position in range(count)]
        spans += [(offset + word["start"], offset + word["stop"]) for word in result["words"][stack]]
        scores += [*result["scores"][stack], *(word["score"] for word in result["words"][stack])]
        offset += count
    total, expected = models[1].occlude_spans(steered_run.token_ids, question, spans)
    assert result["total"] == pytest.approx(total, abs=1e-3)
    assert scores == pytest.approx(expected, abs=1e-3)


def test_integrated_gradients_match_reference(models, steered_run):
    model, reference = models
    question, token_ids = build_question(steered_run), steered_run.token_ids
    result = complete(analysis.compute_saliency(steered_run, question, "integrated_gradients"))
    scores = np.concatenate(list(result["scores"].values()))
    _, [difference] = reference.occlude_spans(token_ids, question, [(0, len(scores))])
    assert result["total"] - result["zeroed"] == pytest.approx(difference, abs=1e-3)
    assert abs(scores.sum() - difference) <= 0.02 * np.abs(scores).sum()

    step_count, power = (192, 2) if model.id == "gpt2" else (512, 4)
    expected = reference.integrate_gradients(token_ids, question, step_count, power)
    assert abs(expected.sum() - difference) <= 0.01 * np.abs(expected).sum()
    assert np.abs(scores - expected).sum() <= 0.04 * np.abs(expected).sum()
