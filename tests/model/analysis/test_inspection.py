from dataclasses import replace

from hypothesis import given

from streamglass.model.analysis.inspection import inspect_stage
from tests.support.random_models import (
    build_random_model,
    build_small_config,
    build_text_fields,
    draw_model,
    draw_text,
)


@given(draw_model(), draw_text())
def test_identity_checks_hold_at_every_stage(model, text):
    run = model.run(**build_text_fields(model, text))
    stage_names = [*model.config.sublayers, *(f"{stack}.embed" for stack in model.config.stacks)]
    assert all(check["holds"] for name in stage_names for check in inspect_stage(run, name, 0)["checks"])


def test_identity_check_fails_for_corrupted_stream():
    run, name = build_random_model(build_small_config()).run("a b"), "decoder.0.ffn.stream"
    corrupted_run = replace(run, tensors=run.tensors | {name: run.tensors[name] + 0.01})
    assert not inspect_stage(corrupted_run, "decoder.0.ffn", 1)["checks"][0]["holds"]
