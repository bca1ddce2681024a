from streamglass.model import OtherText
from streamglass.model.analysis import compare
from tests.support.random_models import build_random_model, build_small_config

MODEL = build_random_model(build_small_config())


def test_streams_differ_at_replaced_token_and_at_later_tokens_only_after_attention():
    distances = compare(MODEL.run("a b c"), OtherText(text="a j c"))["stacks"]["decoder"]["distances"]
    assert (distances[:2] > 1e-6).tolist() == [[False, True, False], [False, True, True]]


def test_texts_of_unequal_length_align_by_common_prefix_and_from_end():
    comparison = compare(MODEL.run("a b c d e"), OtherText(text="a j e"))["stacks"]["decoder"]
    assert comparison["pairs"] == [(0, 0), (3, 1), (4, 2)]


def test_shared_prefix_has_distance_zero_until_an_intervention_in_one_run():
    run = MODEL.run("a b c d e f g h i j a b c", ablations=[{"station": "decoder.1.self_attn"}])
    distances = compare(run, MODEL.run("a b j"))["stacks"]["decoder"]["distances"]
    assert (distances[:, :2] == 0).tolist() == [[True, True]] * 3 + [[False, False]] * 2
