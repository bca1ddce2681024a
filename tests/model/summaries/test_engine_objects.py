from xml.etree import ElementTree

import pytest

from streamglass.model import load

MODEL = load("tiny-gpt")


def parse_html(html):
    return ElementTree.fromstring(html.replace("<br>", "<br/>"))


def test_model_summary_has_its_sizes():
    parameter_count = sum(weight.size for weight in MODEL.weights.values())
    assert str(MODEL).startswith(f"Model tiny-gpt: decoder, {parameter_count:,} parameters\n")
    assert "blocks: 2 encoder, 2 decoder" in load("lesson")._repr_html_()


def test_run_summary_has_tokens_interventions_and_predictions():
    ablations = [{"station": "decoder.0.self_attn", "head": 1}]
    run = MODEL.run("The cat sleeps on the", ablations=ablations, taps={"decoder.0.ffn.act": lambda act: 2 * act})
    lines = [" ".join(line.split()) for line in repr(run).splitlines()]
    assert lines[1:4] == [
        "decoder tokens (5): The ·cat ·sleeps ·on ·the",
        f"ablations: {ablations}",
        "hooks: decoder.0.ffn.act",
    ]
    assert lines[5] == f"·sofa {run['probs'][-1].max():.1%}"


@pytest.mark.parametrize(("text", "has_prediction"), [("The cat [MASK].", True), ("The cat sleeps.", False)])
def test_encoder_summary_predicts_only_at_a_mask(text, has_prediction):
    assert ("predicted token" in repr(load("tiny-bert").run(text))) == has_prediction


@pytest.mark.parametrize("text", ["</script><img src=x onerror=alert(1)>", "$x$ & {{7*7}}", "a\x1b[2J\n\u202eb"])
def test_user_text_stays_text(text):
    run = MODEL.run(text, patches=[{"source": {"text": text}, "name": "decoder.0.ffn.stream"}])
    root = parse_html(run._repr_html_())
    allowed_tags = {"div", "p", "b", "br", "span", "table", "thead", "tbody", "tr", "th", "td"}
    assert {element.tag for element in root.iter()} <= allowed_tags
    assert all(fragment.count("$") < 2 for fragment in root.itertext())
    assert repr(text) in "".join(root.itertext())
    assert all(line.isprintable() for line in repr(run).split("\n"))


def test_long_text_is_abbreviated():
    assert max(map(len, repr(MODEL.run("the " * 120)).splitlines())) < 250
