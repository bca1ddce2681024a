import numpy as np

from streamglass.model.analysis.weights import get_weight
from tests.support.random_models import build_random_model, build_small_config


def test_head_weights_reproduce_keys_and_outputs_in_grouped_query_attention():
    model, name = build_random_model(build_small_config(heads=4, kv_heads=2)), "decoder.0.self_attn"
    run = model.run("a b c")
    for head in range(4):
        key_weight, key_bias, output_weight = (
            get_weight(model, f"{name}.{suffix}", head) for suffix in ("k.weight", "k.bias", "out.weight")
        )
        np.testing.assert_allclose(run[f"{name}.read"] @ key_weight + key_bias, run[f"{name}.k"][head], atol=1e-5)
        np.testing.assert_allclose(run[f"{name}.z"][head] @ output_weight, run[f"{name}.heads"][head], atol=1e-5)
