import numpy as np
import pytest

from tests.support.random_models import REFERENCES, build_random_model, build_small_config


@pytest.mark.parametrize("stack", ["encoder", "decoder"])
def test_mean_ablation_uses_reference_mean_excluding_position_zero(stack):
    model, name = build_random_model(build_small_config("encoder-decoder")), f"{stack}.1.self_attn"
    reference_runs = [model.run(text, target=target) for text, target in REFERENCES]
    mean_z = np.concatenate([run[f"{name}.z"][1, 1:] for run in reference_runs]).mean(axis=0)
    mean_write = np.concatenate([run[f"{name}.write"][1:] for run in reference_runs]).mean(axis=0)

    head_ablated_run, sublayer_ablated_run = (
        model.run("j j", target="j", ablations=[{"station": name, "head": head, "mode": "mean"}]) for head in (1, None)
    )
    np.testing.assert_allclose(head_ablated_run[f"{name}.z"][1], [mean_z, mean_z], atol=1e-5)
    np.testing.assert_allclose(sublayer_ablated_run[f"{name}.write"], [mean_write, mean_write], atol=1e-5)
