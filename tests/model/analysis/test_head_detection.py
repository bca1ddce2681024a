from dataclasses import replace

import numpy as np

from streamglass.model.analysis import complete, find_heads
from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config())


def test_uniform_attention_scores_mean_reciprocal_of_key_count():
    zero_query_weights = {name: 0 * weight for name, weight in MODEL.weights.items() if ".q." in name}
    result = complete(find_heads(replace(MODEL, weights=MODEL.weights | zero_query_weights).run("a")))
    key_counts = np.arange(result["period"] + 2, 2 * result["period"] + 2)
    expected = np.full((2, 2), (1 / key_counts).mean())
    for scores_by_sublayer in result["scores"].values():
        np.testing.assert_allclose(list(scores_by_sublayer.values()), expected, rtol=1e-5)


def test_scores_are_independent_of_text_with_leading_special_token():
    np.testing.assert_equal(*(complete(find_heads(MODEL.run(text))) for text in ("a", "<EOS> b c")))


def test_cross_attention_has_only_first_token_score():
    scores = complete(find_heads(build_random_model(build_small_config("encoder-decoder")).run("a")))["scores"]
    assert [head_pattern for head_pattern in scores if "decoder.0.cross_attn" in scores[head_pattern]] == ["first"]
