import numpy as np
import pytest

from streamglass.model.training.dropout import create_dropout_hook
from tests.support.random_models import build_small_config

ONES = np.ones(100_000, np.float32)


@pytest.fixture
def hook():
    return create_dropout_hook(build_small_config(), 0.25, np.random.default_rng(0))


@pytest.mark.parametrize("name", ["decoder.embed.stream", "decoder.0.ffn.write"])
def test_dropout_zeros_requested_fraction_and_preserves_mean(hook, name):
    output = hook(name, ONES)
    assert ((output == 0).mean(), output.mean()) == pytest.approx((0.25, 1), abs=0.01)
    assert output.dtype == np.float32


@pytest.mark.parametrize("name", ["decoder.0.ffn.read", "decoder.0.ffn.stream"])
def test_dropout_ignores_other_tensors(hook, name):
    assert hook(name, ONES) is ONES
