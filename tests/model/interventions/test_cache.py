import gc
import weakref

from streamglass.model import Edit
from streamglass.model.interventions import cache
from tests.support.random_experiments import build_edit_fields, build_patch_fields
from tests.support.random_models import build_random_model, build_small_config


def test_cache_entries_do_not_keep_model_alive():
    model = build_random_model(build_small_config())
    edit = Edit(**build_edit_fields(model))
    model.run("a b c", edits=[edit], **build_patch_fields("decoder.0.self_attn.write"))
    assert cache.get_entry(model, edit) is not None
    model_reference = weakref.ref(model)
    del model
    gc.collect()
    assert model_reference() is None
