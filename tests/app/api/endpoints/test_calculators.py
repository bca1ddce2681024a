import math

import numpy as np
import pytest

from streamglass.model.registry.builtin import list_builtin_cards


def fetch_cost(client, model_id, **options):
    return client.fetch_json("cost", {"model": model_id, **options})


def test_cost_counts_parameters_of_every_model_downloaded_or_not(client):
    for model in client.get("/api/models").json():
        cost = fetch_cost(client, model["id"])
        assert cost["parameters"] == model["parameters"] == sum(cost["parts"].values()), model["id"]
        assert min(cost["parts"].values()) >= 0


@pytest.mark.parametrize("card", list_builtin_cards(), ids=lambda card: card.id)
def test_parameter_count_equals_size_of_weights(client, card):
    expected = sum(weight.size for weight in card.load_model().weights.values())
    assert fetch_cost(client, card.id)["parameters"] == expected


@pytest.mark.parametrize(
    ("config_id", "published_count"),
    [
        ("paper", 63_045_632),
        ("mistral-7b", 7_241_732_096),
        ("gpt2-xl", 1_557_611_200),
        ("llama3-8b", 8_030_261_248),
        ("llama3-70b", 70_553_706_496),
    ],
)
def test_reference_config_has_published_parameter_count(client, config_id, published_count):
    assert fetch_cost(client, config_id)["parameters"] == published_count


def test_resized_lesson_model_has_parameter_count_of_2017_paper(client):
    assert fetch_cost(client, "lesson", blocks=6, width=512, vocabulary=37000)["parameters"] == 63_045_632


def test_costs_follow_textbook_formulas(client):
    token_count, width, block_count = 1024, 768, 12
    pass_cost = fetch_cost(client, "gpt2", tokens=token_count)["reading"]
    assert pass_cost["weights"] == pytest.approx(24 * token_count * width**2 * block_count, rel=0.01)
    assert pass_cost["grid"] == 4 * token_count**2 * width * block_count
    assert pass_cost["crossover"] == pytest.approx(6 * width, rel=0.01)
    assert fetch_cost(client, "gpt2", tokens=243)["layers"]["convolution"]["path"] == 5  # 3⁵
    assert fetch_cost(client, "llama3-70b")["training"]["days"] == pytest.approx(11.48, abs=0.01)


def test_cost_rejects_unknown_model(client):
    assert client.post("/api/cost", json={"model": "unknown"}).status_code == 404


@pytest.mark.parametrize("distance", [0, 5, 12])
def test_only_alibi_and_rope_scores_are_translation_invariant(client, distance):
    encodings = client.fetch_json("positions", {"distance": distance})["schemes"]
    depends_on_start = {name: np.ptp(encoding["scores"]) > 1e-9 for name, encoding in encodings.items()}
    assert depends_on_start == {"sinusoids": True, "learned": True, "alibi": False, "rope": False}


def test_rope_score_equals_complex_rotation_by_distance(client):
    comparison = client.fetch_json("positions", {"start": 7, "distance": 6, "slowdown": 2})
    pair_count, encodings = len(comparison["wavelengths"]), comparison["schemes"]
    q, k = (x[:pair_count] + 1j * x[pair_count:] for x in np.random.default_rng(0).normal(size=(2, 2 * pair_count)))
    products = q * k.conj() * np.exp(1j * 3 * 10000.0 ** (-np.arange(pair_count) / pair_count))
    assert encodings["rope"]["score"] == pytest.approx(products.real.sum() / math.sqrt(2 * pair_count))
    assert encodings["sinusoids"]["table"][3][:2] == pytest.approx([math.sin(3), math.cos(3)])
    assert encodings["sinusoids"]["hands"][0]["between"] == pytest.approx(360 - math.degrees(6))
