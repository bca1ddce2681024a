import pytest

from streamglass.model import Edit, load
from streamglass.model.analysis import complete, try_edit
from tests.support.random_models import build_random_model, build_small_config
from tests.support.shared_models import load_gpt2

MODEL = build_random_model(build_small_config())


def test_edit_of_ablated_ffn_is_reported_as_unsuccessful():
    run = MODEL.run("a b c", ablations=[{"station": "decoder.0.ffn"}])  # the default FFN of an edit
    edit = Edit(prompt="a b c", subject="b", answer=MODEL.vocabulary.words[run["probs"][-1, 3:].argmin()])
    assert not complete(try_edit(run, edit))["took"]


def test_trial_with_multi_token_answer_matches_generation():
    edit = Edit(prompt="a b c", subject="b", answer="h i j")
    [trial] = complete(try_edit(MODEL.run("a"), edit))["trials"]
    assert trial["before"]["text"] == MODEL.generate("a b c", 3)["text"]
    assert trial["after"]["text"] == MODEL.generate("a b c", 3, edits=[edit])["text"]
    answer_probs = MODEL.run("a b c h i", edits=[edit])["probs"][[2, 3, 4], MODEL.vocabulary.encode("h i j")]
    assert trial["after"]["probability"] == pytest.approx(answer_probs.prod(), rel=1e-4)


def test_completion_ending_in_incomplete_character_has_its_bytes_only_in_labels():
    edit = Edit(prompt="🙂", subject="🙂", answer="the cat")
    [trial] = complete(try_edit(load("tiny-gpt").run("a"), edit))["trials"]
    assert "‹" in trial["before"]["tokens"][-1]["text"]
    assert not {"‹", "\ufffd"} & set(trial["before"]["text"])


def test_edit_continues_number_without_space():
    model, prompt = load_gpt2(), "From 1732 to 17"
    edit = Edit(prompt=prompt, subject="1732", answer="60")
    [trial] = complete(try_edit(model.run(prompt), edit))["trials"]
    assert trial["after"]["probability"] == pytest.approx(
        model.run(prompt, edits=[edit])["probs"][-1, model.vocabulary.find_token_id("60")], rel=1e-3
    )
    assert prompt + trial["after"]["text"] == "From 1732 to 1760"
