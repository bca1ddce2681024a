"""The Python interface that the docs of release 0.1.0 show."""

import doctest
import inspect
import pkgutil
from pathlib import Path

import pytest

from streamglass.model import Refusal, load

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"

# Each callable's parameters, in order. A later release may append optional ones.
RELEASED_PARAMETERS = {
    "streamglass.model:load": "name",
    "streamglass.model:Model.run": "self text taps fields",
    "streamglass.model:Model.generate": "self text max_tokens fields",
    "streamglass.model:Run.tensor": "self name head rows",
    "streamglass.model:Edit": "prompt subject answer station",
    "streamglass.model:OtherText": "text target",
    "streamglass.model.generation:generate": "run max_tokens sampling cache",
    "streamglass.model.analysis:Question": "position token versus",
    "streamglass.model.analysis:Question.of": "run token versus position",
    "streamglass.model.analysis:Question.total": "self run",
    "streamglass.model.analysis:attribute": "run question",
    "streamglass.model.analysis:attribute_sources": "run question station head",
    "streamglass.model.analysis:compare": "run source",
    "streamglass.model.analysis:complete": "job",
    "streamglass.model.analysis:find_heads": "run",
    "streamglass.model.analysis:lens_grid": "run",
    "streamglass.model.analysis:lens_track": "run question",
    "streamglass.model.analysis:nearest_rows": "model token count",
    "streamglass.model.analysis:strongest_neurons": "run station position count",
    "streamglass.model.analysis:sweep_heads": "run question mode",
    "streamglass.model.analysis:sweep_patches": "run question source part",
    "streamglass.model.analysis:try_edit": "run edit prompts",
}
RELEASED_TENSOR_PARTS = {
    "embed": "token position stream",
    "0.self_attn": "read q k v scores mask pattern z heads write sum stream",
    "0.cross_attn": "read q k v scores mask pattern z heads write sum stream",
    "0.ffn": "read pre act write sum stream",
}


def test_released_examples_run_unchanged():
    results = doctest.testfile(str(FIXTURE_DIRECTORY / "examples-0.1.0.txt"), module_relative=False, encoding="utf-8")
    assert results.attempted > 0
    assert results.failed == 0


@pytest.mark.parametrize("name", RELEASED_PARAMETERS)
def test_released_callable_keeps_its_parameters(name):
    expected_names = RELEASED_PARAMETERS[name].split()
    parameters = list(inspect.signature(pkgutil.resolve_name(name)).parameters.values())
    assert [parameter.name for parameter in parameters[: len(expected_names)]] == expected_names
    assert all(parameter.default is not parameter.empty for parameter in parameters[len(expected_names) :])


def test_released_tensor_names_resolve():
    run = load("lesson").run("la casa", target="the")
    names = [f"decoder.{stage}.{part}" for stage, parts in RELEASED_TENSOR_PARTS.items() for part in parts.split()]
    for name in [*names, "encoder.out", "decoder.out", "logits", "probs"]:
        assert run[name].shape == run.shapes[name], name


def test_refusal_is_a_value_error_with_code_and_params():
    with pytest.raises(ValueError, match="no head 9") as error_info:
        load("lesson").run("la casa", ablations=[{"station": "encoder.0.self_attn", "head": 9}])
    assert isinstance(error_info.value, Refusal)
    assert (error_info.value.code, error_info.value.params) == (
        "out_of_range",
        {"field": "head", "index": 9, "last": 1},
    )
