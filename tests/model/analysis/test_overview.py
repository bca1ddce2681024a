import base64

import numpy as np
import pytest

from streamglass.model import Experiment
from streamglass.model.analysis.overview import build_overview
from tests.support.random_experiments import execute_run
from tests.support.random_models import build_random_model, build_small_config


def decode_thumbnails(sublayer_overview):
    return np.frombuffer(base64.b64decode(sublayer_overview["thumbnails"]["data"]), np.uint8)


@pytest.mark.parametrize("compact", [True, False])
def test_overview_reflects_mask_override_in_differences_and_thumbnails(compact):
    model = build_random_model(build_small_config())
    experiment = Experiment(model=model.id, text="a b c", masks={"decoder.1": "none"})
    baseline = execute_run(model, experiment.baseline, compact=compact)
    run = execute_run(model, experiment, baselines=[baseline], compact=compact)
    sublayers = build_overview(run, baseline)["stacks"]["decoder"]["stations"]
    assert [bool(sublayer["write_change"].any()) for sublayer in sublayers] == [False, False, True, True]

    causal_cells, unmasked_cells = decode_thumbnails(sublayers[0]), decode_thumbnails(sublayers[2])
    assert np.array_equal(causal_cells.reshape(2, 3, 3)[0] == 255, np.triu(np.ones((3, 3)), 1))
    np.testing.assert_allclose(unmasked_cells / 254, run["decoder.1.self_attn.pattern"].ravel(), atol=0.002)
