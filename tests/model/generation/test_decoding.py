from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model import load
from streamglass.model.generation.decoding import generate
from streamglass.model.generation.sampling import SamplingOptions
from streamglass.model.generation.sampling_report import describe_sampling
from tests.support.random_experiments import draw_intervened_run, rerun_with_interventions
from tests.support.random_models import (
    build_random_model,
    build_small_config,
    build_text_fields,
    draw_model,
    draw_text,
)
from tests.support.shared_models import load_gpt2

DECODER_FAMILIES = ("decoder", "encoder-decoder")
INTERVENTION_CASES = [
    {},
    {"ablations": [{"station": "decoder.0.self_attn", "head": 0, "mode": "mean"}, {"station": "decoder.1.ffn"}]},
    {"masks": {"decoder.0": "none"}},
]


@given(draw_model(DECODER_FAMILIES), draw_text(), st.sampled_from(INTERVENTION_CASES), st.integers(0, 9))
def test_sampled_generation_matches_full_recomputation(model, text, interventions, seed):
    fields, options = build_text_fields(model, text) | interventions, SamplingOptions(temperature=1.5, seed=seed)
    run, new_ids = model.run(**fields), []
    assert run.plan.allows_kv_cache == ("masks" not in interventions)
    for token in generate(run, 6, options):
        full_run = model.run(**fields, continuation=new_ids)
        assert token["probability"] == pytest.approx(full_run["probs"][-1, token["id"]], abs=1e-4)
        assert token["id"] == describe_sampling(full_run, options)["pick"]["id"]
        new_ids.append(token["id"])
    assert len(new_ids) == 6 or new_ids[-1] in model.vocabulary.end_ids


@settings(max_examples=30)
@given(draw_intervened_run(DECODER_FAMILIES))
def test_greedy_generation_matches_full_recomputation_with_patches_and_edits(run):
    new_ids = []
    for token in generate(run, 4):
        full_run = rerun_with_interventions(run, continuation=new_ids)
        assert token["probability"] == pytest.approx(full_run["probs"][-1].max(), abs=1e-5)
        new_ids.append(token["id"])


def test_generation_stops_after_end_token_and_omits_it_from_text():
    model = build_random_model(build_small_config())
    ids = [token["id"] for token in model.generate("a b", 8, temperature=2, seed=1)["tokens"]]
    end_id = next(token_id for token_id in ids if token_id != ids[0])
    model = replace(model, vocabulary=replace(model.vocabulary, end_ids=(end_id,)))
    result = model.generate("a b", 8, temperature=2, seed=1)
    assert [token["id"] for token in result["tokens"]] == ids[: ids.index(end_id) + 1]
    assert result["ended"]
    assert result["text"].split() == [token["text"] for token in result["tokens"][:-1]]


def test_generated_text_excludes_prompt():
    assert load("lesson").generate("me gusta la casa roja", 1, target="i like")["text"] == " the"


def test_generated_text_has_whole_characters_and_no_labels():
    model, prompt = load_gpt2(), "究極、究極、究極、"
    first_step = model.generate(prompt, 1)
    second_step = model.generate(prompt, 1, continuation=[first_step["tokens"][0]["id"]])
    assert (first_step["text"], second_step["text"]) == ("", "究極")
    assert model.generate(prompt, 2)["text"] == "究極"
