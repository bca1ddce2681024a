import numpy as np
from hypothesis import given

from streamglass.model.analysis.kv_cache_layout import describe_kv_cache
from tests.support.random_models import build_text_fields, draw_model, draw_text


@given(draw_model(), draw_text(2))
def test_layout_matches_cached_tensors(model, text):
    run = model.run(**build_text_fields(model, text))
    layout = describe_kv_cache(run)
    if run.output_stack != "decoder":
        assert layout["sizes"] == {}
        return
    token_count = run.token_counts["decoder"]
    tensors = run.create_kv_cache(token_count, token_count).tensors
    assert layout["sizes"].keys() == {name.split(".")[2] for name in tensors}
    for kind, size in layout["sizes"].items():
        assert size["value_count"] == sum(tensor.size for name, tensor in tensors.items() if kind in name)
        cached_keys = tensors[f"decoder.0.{kind}.k"][0]
        assert cached_keys.shape == (len(layout["head_groups"]), size["row_count"], layout["head_width"])
        for keys, heads in zip(cached_keys, layout["head_groups"], strict=True):
            for head in heads:
                np.testing.assert_allclose(run.tensor(f"decoder.0.{kind}.k", head), keys, atol=1e-5)
