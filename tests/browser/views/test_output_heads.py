import re

import pytest
from playwright.sync_api import expect

from tests.browser.layout_audit import audit_layout
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.servers import run_server_thread

LABELS = ["<b>yes", "not at all"]
TEXT = "the cat sat"


def test_page_shows_each_kind_of_output_head(create_driver, server_stack, tmp_path):
    for suffix in ("ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering", "Model"):
        save_random_checkpoint("bert", tmp_path / suffix, class_name=f"Bert{suffix}", id2label=dict(enumerate(LABELS)))
    driver = create_driver(server_stack.enter_context(run_server_thread(models=tmp_path)), 1366, 650)
    page = driver.page

    experiment = {"model": "ForSequenceClassification", "text": TEXT}
    driver.open_scene(experiment, position=2)
    [expected] = driver.post_api("tensor", experiment=experiment, name="probs")["values"]
    assert [row[1] for row in driver.get_table("output")["rows"]] == pytest.approx(sorted(expected, reverse=True))
    driver.click_control("Why?")
    expect(page.locator("#tool h2")).to_contain_text("<b>yes")
    expect(page.locator("#tool h2")).to_contain_text("not at all")
    assert sorted(page.get_by_label("Token to explain").locator("option").all_inner_texts()) == LABELS
    expect(page.locator("#tool .success")).to_contain_text("The parts add up")
    driver.navigate_to_scene(experiment, tool="steer")
    expect(page.locator("#tool")).to_contain_text(re.compile("Top labels:.*not at all"))
    driver.select_menu_item("Tools", "Why this label?")
    driver.navigate_to_scene(experiment, station="encoder.out", cell={"name": "output.act", "index": [0, 3]})
    expect(page.locator("#inspector")).to_contain_text("tanh(")
    assert audit_layout(page) == []

    driver.navigate_to_scene({"model": "ForTokenClassification", "text": TEXT})
    assert [row[0] for row in driver.get_table("output")["rows"]] == ["[CLS]", "the", "cat", "sat", "[SEP]"]
    driver.click_target("output", "token 2")
    expect(page.locator("#output h2")).to_have_text("The label of “cat”")

    driver.navigate_to_scene({"model": "ForQuestionAnswering", "text": TEXT})
    expect(page.locator("#output")).to_contain_text("Type a question, and a passage")
    driver.fill_text("PARIS", "passage")
    assert driver.get_scene_state()["experiment"]["text"] == f"{TEXT}[SEP]PARIS"
    expect(page.locator("#output .summary")).to_contain_text("PARIS")
    driver.click_control("Why?")
    page.locator("#tool").get_by_text("A prompt set").click()
    expect(page.locator("#tool .hint")).to_contain_text("this model's answers are positions")
    driver.select_menu_item("Model:", "Tiny GPT")
    assert driver.get_scene_state()["experiment"]["text"] == f"{TEXT} PARIS"

    driver.navigate_to_scene({"model": "Model", "text": TEXT}, tool="lens")
    for view in ("output", "tool"):
        expect(page.locator(f"#{view}")).to_contain_text("no output head")
    driver.navigate_to_scene({"model": "Model", "text": TEXT}, tool="patch")
    expect(page.locator("#tool")).to_contain_text("Change one word, and press Compare.")
    page.locator("#tool").get_by_text("A prompt set").click()
    expect(page.locator("#tool .hint")).to_contain_text("no output head")


def test_bars_shrink_only_to_avoid_scrolling(driver):
    """DistilBERT's 13 streams have 223 px in the logit lens at 1366x650."""
    driver.open_scene()
    script = """async (heights) => {
        const moduleUrl = new URL("../../charts/bars.js", document.querySelector("script[src$='/main.js']").src);
        const { drawBars } = await import(moduleUrl);
        const bars = Array(13).fill({ id: "bar", label: "FFN", value: 1, valueLabel: "100%", tooltip: "" });
        return heights.map((height) => drawBars(bars, { width: 800, height }).height);
    }"""
    assert driver.page.evaluate(script, [223, 100]) == pytest.approx([223, 247])
