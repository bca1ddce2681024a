import numpy as np

from streamglass.model.transformer.activation_cache import match_parts, run_with_cache
from streamglass.model.transformer.forward import identity_hook
from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config())
RUN = MODEL.run("a b c")


def record_tensors(hook=identity_hook, **options):
    return run_with_cache(MODEL.config, MODEL.weights, RUN.inputs, hook, **options)


def test_cache_contains_every_hook_point_by_default():
    _, cache = record_tensors()
    expected = {
        name: (1, *shape) for name, shape in RUN.shapes.items() if not name.endswith(("heads", "logits", "probs"))
    }
    assert {name: tensor.shape for name, tensor in cache.items()} == expected
    assert not any(tensor.flags.writeable for tensor in cache.values())


def test_name_filter_selects_recorded_tensors():
    _, cache = record_tensors(name_filter=match_parts("k", "out"))
    assert list(cache) == ["decoder.0.self_attn.k", "decoder.1.self_attn.k", "decoder.out"]


def test_reduce_tensor_changes_recorded_value_but_not_output():
    output, cache = record_tensors(
        name_filter=match_parts("pattern"), reduce_tensor=lambda _, value: value.sum(axis=-1)
    )
    np.testing.assert_allclose(list(cache.values()), np.ones((2, 1, 2, 3)), rtol=1e-6)
    assert np.array_equal(output[0], RUN["decoder.out"])


def test_cache_records_value_returned_by_hook():
    _, cache = record_tensors(lambda name, value: np.zeros_like(value) if name == "decoder.0.ffn.write" else value)
    assert not cache["decoder.0.ffn.write"].any()
    assert np.array_equal(cache["decoder.0.ffn.stream"], cache["decoder.0.self_attn.stream"])
