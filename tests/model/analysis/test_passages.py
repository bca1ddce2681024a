"""Top-activating passages, compared with one recorded run per passage."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model import Refusal, analysis, load
from streamglass.model.analysis import complete
from streamglass.model.analysis.passages.corpus import MAX_CORPUS_BYTES, encode_passages, read_bundled_text
from streamglass.model.recipes.passage_corpora import generate_corpora
from tests.support.random_models import build_random_model, build_small_config, draw_model, draw_text


@pytest.fixture(scope="module")
def tiny_gpt():
    return load("tiny-gpt")


@settings(max_examples=25)
@given(draw_model(), st.lists(draw_text(1, 6), min_size=1, max_size=5, unique=True), st.data())
def test_search_matches_separate_runs(model, lines, data):
    sublayer = data.draw(st.sampled_from(list(model.config.sublayers.values())))
    name, has_target = sublayer.name, model.config.family == "encoder-decoder"
    runs = [model.run(line, target=f"a {line}" if has_target else None) for line in lines]
    text = "\r\n".join(f"{line} → a {line}" if has_target else line for line in lines)
    for index in (0, model.config.heads - 1):  # the second search reads the cached streams
        unit = {"head" if sublayer.is_attention else "neuron": index}
        result = complete(analysis.find_top_passages(model, name, text=text, count=3, **unit))
        expected = [
            np.linalg.norm(run[f"{name}.heads"][index], axis=-1) if "head" in unit else run[f"{name}.act"][:, index]
            for run in runs
        ]
        peaks = [passage["activations"][passage["position"]] for passage in result["passages"]]
        assert peaks == pytest.approx(sorted(map(max, expected), reverse=True)[:3], abs=1e-4)
        assert result["mean"] == pytest.approx(np.concatenate(expected).mean(), abs=1e-4)
        for passage in result["passages"]:
            assert passage["activations"] == pytest.approx(expected[passage["line"] - 1], abs=1e-4)
            if sublayer.is_attention:
                weights = runs[passage["line"] - 1][f"{name}.pattern"][index, passage["position"]]
                assert [weights.max(), weights[passage["key"]["position"]]] == pytest.approx(
                    [passage["key"]["weight"]] * 2, abs=1e-4
                )


def test_previous_token_head_attends_to_previous_token_in_bundled_text(tiny_gpt):
    passages = complete(analysis.find_top_passages(tiny_gpt, "decoder.0.self_attn", head=2))["passages"]
    assert [passage["key"]["position"] for passage in passages] == [
        max(0, passage["position"] - 1) for passage in passages
    ]


def test_long_line_is_divided_between_words_without_loss(tiny_gpt):
    line = " ".join(f"zebra{index} 🙂" for index in range(60))
    passages = encode_passages(tiny_gpt, f"\n{line}\n\n{line}", "decoder")
    texts = [tiny_gpt.vocabulary.decode(passage.token_ids["decoder"]) for passage in passages]
    assert "".join(texts) == line
    assert all(text.startswith(" ") for text in texts[1:])
    assert {passage.line_number for passage in passages} == {2}
    assert max(len(passage.token_ids["decoder"]) for passage in passages) <= 64


@pytest.mark.parametrize("model_id", ["tiny-gpt", "tiny-bert", "tiny-translator", "lesson"])
def test_bundled_text_encodes_for_each_stack(model_id):
    model = load(model_id)
    for stack in model.config.stacks:
        assert len(encode_passages(model, read_bundled_text(model, stack), stack)) >= 8


def test_builtin_corpora_match_their_recipe(tiny_gpt):
    corpora = generate_corpora()
    assert read_bundled_text(tiny_gpt, "decoder") == corpora["synthetic"]
    assert read_bundled_text(load("tiny-translator"), "decoder") == corpora["translation"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, "needs_neuron_or_head"),
        ({"neuron": 0, "head": 0}, "needs_neuron_or_head"),
        ({"neuron": 12}, "out_of_range"),
        ({"neuron": 0, "text": " \n\n"}, "empty_text"),
        ({"neuron": 0, "text": "a → b\nc"}, "needs_target"),
        ({"neuron": 0, "text": "a → " + "b " * 64}, "line_too_long"),
        ({"neuron": 0, "text": "a" * (MAX_CORPUS_BYTES + 1)}, "text_too_long"),
    ],
)
def test_invalid_request_is_rejected_before_job_starts(fields, code):
    with pytest.raises(Refusal) as error:
        analysis.find_top_passages(build_random_model(build_small_config("encoder-decoder")), "decoder.0.ffn", **fields)
    assert error.value.code == code


def test_neuron_ranking_appends_requested_neuron(tiny_gpt):
    run = tiny_gpt.run("The cat sleeps")
    weakest = int(run["decoder.1.ffn.act"][2].argmin())
    *_, last = analysis.strongest_neurons(run, "decoder.1.ffn", 2, 3, weakest)["neurons"]
    assert last["neuron"] == weakest
    assert last["activations"] == pytest.approx(run["decoder.1.ffn.act"][:, weakest])
