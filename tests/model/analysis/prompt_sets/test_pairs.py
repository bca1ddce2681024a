import numpy as np
import pytest

from streamglass.model import Refusal
from streamglass.model.analysis.prompt_sets.metrics import compute_metrics
from streamglass.model.analysis.prompt_sets.pairs import encode_pairs
from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config(max_tokens=200))
PAIR = {"clean": "a b c", "corrupted": "a d c", "positive": [3, 5, 5], "negative": [4]}


@pytest.mark.parametrize(
    ("update", "code"),
    [
        ({"corrupted": "a d"}, "unequal_pair"),
        ({"clean": "a " * 129, "corrupted": "b " * 129}, "pair_too_long"),
        ({"clean": ""}, "empty_text"),
        ({"corrupted": "a zebra c"}, "unknown_word"),
        ({"negative": [-1]}, "out_of_range"),
    ],
)
def test_invalid_pair_is_named_in_error(update, code):
    with pytest.raises(Refusal, match=r"[Pp]air 2") as error:
        encode_pairs(MODEL, [PAIR, PAIR | update])
    assert (error.value.code, error.value.params["pair"]) == (code, 2)


@pytest.mark.parametrize(("pair_count", "code"), [(0, "no_pairs"), (257, "too_many_pairs")])
def test_pair_count_is_limited(pair_count, code):
    with pytest.raises(Refusal) as error:
        encode_pairs(MODEL, [PAIR] * pair_count)
    assert error.value.code == code


@pytest.mark.parametrize(
    ("metric", "name", "weights"),
    [("logit_difference", "logits", [0.5, 0.5, -1]), ("probability_difference", "probs", [1, 1, -1])],
)
def test_metric_counts_repeated_id_once(metric, name, weights):
    run = MODEL.run(PAIR["clean"])
    metrics = compute_metrics(MODEL, run["decoder.out"][-1:], encode_pairs(MODEL, [PAIR]), metric)
    np.testing.assert_allclose(metrics, [run[name][-1, [3, 5, 4]] @ weights], atol=1e-6)
