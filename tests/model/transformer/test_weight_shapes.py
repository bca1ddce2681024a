import pytest

from streamglass.model.transformer.forward import compute_logits, run_forward_pass
from streamglass.model.transformer.position_encodings import POSITION_ENCODINGS
from tests.support.random_models import FAMILIES, build_random_model, build_small_config, build_text_fields


class AccessTrackingDict(dict):
    def __init__(self, items):
        super().__init__(items)
        self.accessed_keys = set()

    def __getitem__(self, key):
        self.accessed_keys.add(key)
        return super().__getitem__(key)

    def get(self, key):
        return self[key] if key in self else None  # noqa: SIM401


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("positions", POSITION_ENCODINGS)
def test_parameter_count_matches_weights_read_by_forward_pass(family, positions):
    model = build_random_model(build_small_config(family, positions=positions, gated=True, output_dense=True))
    weights, inputs = AccessTrackingDict(model.weights), model.run(**build_text_fields(model, "a")).inputs
    compute_logits(model.config, weights, run_forward_pass(model.config, weights, inputs))
    assert sum(model.weights[name].size for name in weights.accessed_keys) == model.parameters
