"""A chat in the explorer, and the hints about a text that the model does not know."""

import re

from playwright.sync_api import expect

from streamglass.model.registry import download
from tests.browser.driver import encode_fragment
from tests.browser.layout_audit import audit_export
from tests.support.mock_hub import download_in_process, use_mock_hub
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.servers import OPERATOR_TOKEN, run_server_thread

QUESTION = "Where is the Louvre?"
DETECT_LANGUAGES_SCRIPT = """async (texts) => {
    const base = document.querySelector("link[rel=icon]").href;
    const { detectLanguages } = await import(new URL("lib/language-detection.js", base));
    return Object.fromEntries(texts.map((text) => [text, detectLanguages(text)]));
}"""
LANGUAGES_BY_TEXT = {
    "猫在沙发上": ["zh"],
    "猫はソファにいる": ["ja"],
    "Кошка спит": ["ru"],
    "El perro duerme en el jardín y ladra": ["es"],
    "¿Dónde vives?": ["es"],
    "El gos dorm al jardí amb els nens": ["ca"],
    "Le chat est dans la cuisine": ["fr"],
    "Der Hund ist müde": ["de"],
    "El Paso, Los Angeles, Las Vegas": [],
    "It’s a naïve café à la mode, de facto 🙂": [],
    "The Chinese word for cat is 猫": [],
    "y = α + β x": [],
    "": [],
}


def test_reply_becomes_history_and_survives_template_switch(driver):
    page = driver.page
    driver.expected_failures.append(422)  # the next message is empty at first
    driver.open_scene({"model": "tiny-gpt", "text": QUESTION})
    expect(page.get_by_role("button", name="Chat", exact=True)).to_have_count(0)
    driver.select_menu_item("Model:", "Tiny chat")
    assert "".join(driver.get_tokens()) == "<|user|>Where·is·the·Louvre?<|end|><|assistant|>"
    for _ in range(4):
        driver.click_control("Next token")
    driver.click_control("Reply")
    expect(page.locator("#text")).to_be_focused()
    driver.fill_text("In Spanish.")
    history = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": "In Paris."}]
    assert driver.get_scene_state()["experiment"]["chat"] == {"history": history}
    assert driver.get_chip_labels() == []

    driver.select_menu_item("Tools", "Base model and assistant")
    expect(page.locator("#tool h3")).to_have_text(["Tiny GPT, the base model", "Tiny chat"])
    expect(page.locator("#tool .transcript b").last).to_have_text("En París.")
    assert audit_export(page, "#tool") == []

    driver.click_control("Chat (2 earlier)")
    driver.click_control("Chat template", "switch")
    assert driver.get_tokens() == ["In", "·Spanish", "."]
    driver.click_control("Chat template", "switch")
    page.get_by_role("textbox", name="System").fill("In Chinese.")
    driver.wait_until_rendered()
    assert driver.get_scene_state()["experiment"]["chat"] == {"system": "In Chinese.", "history": history}


def test_hint_for_chinese_explains_bytes_and_suggests_only_available_model(
    server_stack, create_driver, monkeypatch, tmp_path
):
    monkeypatch.setattr(download, "download_model", download_in_process)
    directory = save_random_checkpoint("qwen3", tmp_path / "checkpoint")
    server_stack.enter_context(use_mock_hub(directory, tmp_path / "cache", monkeypatch))
    url = server_stack.enter_context(run_server_thread(memory=16))
    driver = create_driver(url)
    page, guide, experiment = driver.page, driver.page.locator("#guide"), {"model": "tiny-gpt", "text": "熊猫"}
    driver.open_scene(experiment)
    expect(guide).to_contain_text("No token stands for “熊”, so its bytes are split over 3 tokens")
    expect(guide).not_to_contain_text(re.compile("GPT-2|Qwen"))

    page.goto(f"{url}/?token={OPERATOR_TOKEN}{encode_fragment(experiment)}")
    driver.click_control("Download Qwen/Qwen3-0.6B (over 1 GB)")
    page.wait_for_url(re.compile("Qwen3"))
    assert driver.get_scene_state()["experiment"]["text"] == "熊猫"
    driver.navigate_to_scene(experiment)
    expect(guide.get_by_role("button")).to_have_text("Try Qwen/Qwen3-0.6B")
    assert page.evaluate(DETECT_LANGUAGES_SCRIPT, list(LANGUAGES_BY_TEXT)) == LANGUAGES_BY_TEXT
