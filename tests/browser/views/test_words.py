"""The saliency, steering and passage views display the values that the Python library computes."""

import pytest
from playwright.sync_api import expect

from streamglass.model import analysis, load
from streamglass.model.analysis import Question, complete
from tests.browser.driver import CAT_EXPERIMENT
from tests.browser.layout_audit import audit_layout


@pytest.fixture(scope="module")
def model():
    return load("tiny-gpt")


def list_column(driver, index):
    return [row[index] for row in driver.get_table("tool")["rows"]]


def test_saliency_explains_generated_token_by_token_and_by_word(driver, model):
    [sofa_id] = model.vocabulary.encode(" sofa")
    experiment = CAT_EXPERIMENT | {"text": "Zorb 鲸. The cat sleeps on the", "continuation": [sofa_id]}
    run = model.run(experiment["text"], continuation=[sofa_id])
    last_position = run.token_counts["decoder"] - 1
    question = Question.of(run, " sofa", " bed", last_position - 1)
    driver.open_scene(experiment, tool="saliency")
    driver.click_target("tool", f"decoder {last_position}")
    driver.page.get_by_label("Token to set against it").select_option(label="·bed")
    driver.wait_until_rendered()
    expected = complete(analysis.compute_saliency(run, question))
    assert list_column(driver, 3) == pytest.approx(expected["scores"]["decoder"], abs=1e-3)
    top_token = run.tokens["decoder"][expected["scores"]["decoder"].argmax()]["text"].replace(" ", "·")
    expect(driver.page.locator("#tool .caption")).to_contain_text(f"“{top_token}” does most for the lead of “·sofa”")

    driver.click_control("Whole words")
    driver.click_control("Integrated gradients")
    words = complete(analysis.compute_saliency(run, question, "integrated_gradients"))["words"]["decoder"]
    assert list_column(driver, 0)[:3] == ["Zorb", "·鲸", "."]
    scores = [word["score"] for word in words]
    assert list_column(driver, 3) == pytest.approx(scores, abs=0.01 * sum(map(abs, scores)))

    driver.navigate_to_scene(CAT_EXPERIMENT | {"text": "我们喜欢熊猫。"}, tool="saliency", saliencyUnit="word")
    assert list_column(driver, 0) == ["我们", "喜欢", "熊猫", "。"]

    driver.expected_failures.append(422)
    error = {"code": "discontinuous_at_zero", "detail": "Its output jumps at zero.", "params": {}}
    driver.page.route("**/api/saliency", lambda route: route.fulfill(status=422, json=error), times=1)
    driver.click_control("Integrated gradients")
    driver.click_control("Use occlusion")
    assert driver.get_scene_state()["selection"]["saliency"] == "occlusion"


def test_steering_goes_in_link_and_is_dropped_on_model_without_its_words(driver, model):
    driver.open_scene(CAT_EXPERIMENT, tool="steer")
    driver.page.get_by_label("Toward these texts").fill("El gato duerme en el\n\nEl perro bebe")
    driver.page.get_by_label("Away from these").fill("The cat sleeps on the\nThe dog drinks")
    driver.click_control("Steer")
    driver.page.get_by_role("slider", name="Strength").press("ArrowRight")
    driver.wait_until_rendered()
    [steering] = driver.get_scene_state()["experiment"]["steering"]
    assert (steering["positive"], steering["scale"]) == (["El gato duerme en el", "El perro bebe"], 1.5)
    texts = [model.generate(CAT_EXPERIMENT["text"], 20, steering=items)["text"].strip() for items in ([], [steering])]
    assert texts[0] != texts[1]
    expect(driver.page.locator("#tool .steered-text")).to_have_text(texts)
    assert driver.get_chip_labels() == ["steered × 1.5 after FFN 1"]

    driver.select_menu_item("Tiny GPT", "2017 Transformer (untrained)")
    assert "steering" not in driver.get_scene_state()["experiment"]
    expect(driver.page.get_by_text("steered × 1.5 after FFN 1")).to_be_visible()
    expect(driver.page.get_by_label("Toward these texts")).to_have_value("El gato duerme en el\nEl perro bebe")
    driver.page.get_by_label("Away from these").fill(" ")
    driver.click_control("Steer")
    assert "steering" not in driver.get_scene_state()["experiment"]


def test_steered_stream_cell_shows_steering_term(driver):
    steering = {"name": "decoder.1.ffn.stream", "positive": ["El gato"], "negative": ["The cat"]}
    cell = {"name": steering["name"], "index": [4, 0]}
    driver.open_scene(
        CAT_EXPERIMENT | {"steering": [steering]}, station="decoder.1.ffn", cell=cell, tool="why", allParts=True
    )
    expect(driver.page.locator(".formula")).to_contain_text("+ steering")
    assert "steering after FFN 1" in list_column(driver, 0)


def test_passages_of_any_neuron_and_of_head_in_own_file(driver, model, tmp_path):
    driver.open_scene(CAT_EXPERIMENT, tool="neurons")
    driver.page.get_by_role("spinbutton", name="Neuron").fill("17")
    driver.press_keys("Enter")
    expect(driver.page.locator("#tool h3")).to_have_text("Neuron 17")
    assert audit_layout(driver.page, "#tool") == []
    driver.click_control("What it responds to")
    expected = complete(analysis.find_top_passages(model, "decoder.2.ffn", neuron=17)).to_rows()
    assert list_column(driver, 1) == pytest.approx([row["activation"] for row in expected], abs=1e-4)

    text = "El niño está en el sofá, y mañana bebe agua.\r\n<b>Después</b> del miércoles viene el jueves."
    (path := tmp_path / "text.txt").write_bytes(text.encode("utf-16"))
    driver.page.get_by_label("Sublayer", exact=True).select_option(label="Attention 1")
    driver.click_control("Your text", within="#tool")
    driver.page.locator("#tool input[type=file]").set_input_files(path)
    expect(driver.page.locator("#tool .caption")).to_contain_text("head 1.0 adds most")
    driver.wait_until_rendered()
    expected = complete(analysis.find_top_passages(model, "decoder.1.self_attn", head=0, text=text)).to_rows()
    assert list_column(driver, 4) == [row["passage"] for row in expected]
    assert sorted(list_column(driver, 4)) == sorted(text.split("\r\n"))
