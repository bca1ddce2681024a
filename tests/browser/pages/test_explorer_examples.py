"""The explorer's examples and hints on the trained built-in models."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driver import TRANSLATION_EXPERIMENT
from tests.support.servers import run_server_thread


@pytest.fixture(scope="module")
def url():
    with run_server_thread() as base_url:
        yield base_url


def get_top_token(driver):
    probabilities = driver.get_probabilities()
    return max(probabilities, key=probabilities.get).strip(" ·")


def apply_suggestion(driver):
    driver.page.locator(".example-guide .primary").click()
    driver.wait_until_rendered()


def test_default_scene_is_tiny_gpt_and_suggestion_changes_top_token(driver):
    driver.open_scene()
    expect(driver.page.get_by_role("button", name="Model: Tiny GPT")).to_be_visible()
    assert get_top_token(driver) == "sofa"
    apply_suggestion(driver)
    assert get_top_token(driver) == "bed"


@pytest.mark.parametrize(
    ("language", "subject_token", "baseline_token", "ablated_token", "masked_token"),
    [
        ("es", "·gato", "leche", "agua", "perro"),
        ("ca", "·gat", "llet", "aigua", "gos"),
        ("zh", "猫", "牛奶", "水", "狗"),
    ],
)
def test_default_example_matches_locale_and_suggestion_changes_top_token(
    create_driver, url, language, subject_token, baseline_token, ablated_token, masked_token
):
    driver = create_driver(url, 390, 800, locale=language, has_touch=True, is_mobile=True)
    page = driver.page
    driver.open_scene()
    assert get_top_token(driver) == baseline_token
    expect(page.locator("#output")).to_be_in_viewport(ratio=1)
    expect(driver.get_figure("residual-stream")).to_be_in_viewport(ratio=0.4)
    apply_suggestion(driver)
    assert get_top_token(driver) == ablated_token
    expect(page.locator(".example-guide")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    attention_table = driver.get_table("inspector")
    assert attention_table["rows"][-1][attention_table["columns"].index(subject_token)] > 0.9

    driver.click_control(page.locator("#chips .link").inner_text())
    page.locator("#input-bar .menu > button").first.click()
    page.locator(":popover-open .menu-item", has_text=re.compile("^(Tiny|迷你) BERT")).click()
    driver.wait_until_rendered()
    assert get_top_token(driver) == masked_token
    apply_suggestion(driver)
    assert get_top_token(driver) != masked_token


@pytest.mark.parametrize(
    ("model", "example", "word"),
    [
        ("tiny-gpt", "Copying a name", "Puig"),
        ("tiny-translator", "Red house, casa roja", "red"),
        ("tiny-bert", "Both sides of the gap", "dog"),
    ],
)
def test_example_predicts_expected_token_until_suggestion_is_applied(driver, model, example, word):
    driver.open_scene({"model": model, "text": "la"})
    driver.select_menu_item("Examples", example)
    assert get_top_token(driver) == word
    expect(driver.page.locator(".message")).to_have_count(0)
    apply_suggestion(driver)
    assert get_top_token(driver) != word


def test_word_buttons_append_words_of_selected_language(driver):
    driver.open_scene({"model": "tiny-gpt", "text": "El gat"})
    driver.click_control("Words")
    menu = driver.page.locator(":popover-open")
    expect(menu).to_contain_text("Knows only a small world")
    menu.get_by_text("Catalan", exact=True).click()
    for word in ("dorm", "al"):
        driver.click_control(word, within=":popover-open [aria-label=Catalan]")
    assert get_top_token(driver) == "sofà"


@pytest.mark.parametrize(
    ("model", "known_text", "unknown_text", "suggested_model"),
    [
        ("tiny-gpt", "The cow eats", "The zebra eats", "GPT-2"),
        ("tiny-bert", "The cow [MASK].", "The zebra [MASK].", "BERT"),
        ("tiny-translator", "la vaca", "la zebra", "T5"),
    ],
)
def test_out_of_vocabulary_hint_names_word_and_suggests_pretrained_model(
    driver, model, known_text, unknown_text, suggested_model
):
    driver.expected_failures.append(422)
    driver.open_scene({"model": model, "text": known_text})
    driver.fill_text(unknown_text)
    hint = driver.page.locator(".message.hint")
    expect(hint).to_contain_text("“zebra”")
    expect(hint.get_by_role("button")).to_contain_text(suggested_model)
    driver.fill_text(known_text)
    expect(hint).to_have_count(0)


@pytest.mark.parametrize("deviation", ["generated token", "earlier position"])
def test_example_claim_is_shown_only_with_its_result(driver, deviation):
    guide = driver.page.locator(".example-guide")
    driver.open_scene()
    if deviation == "generated token":
        driver.click_control("Next token")
        driver.wait_for_tokens(6)
    else:
        driver.click_target("residual-stream", "decoder.token@1")
    apply_suggestion(driver)
    expect(guide).not_to_contain_text("beats the sofa")
    driver.click_control("Show it")
    expect(guide).to_contain_text("Notice: The bed now beats the sofa")
    assert get_top_token(driver) == "bed"
    driver.toggle_mask("block 0")
    expect(guide).to_have_count(0)


@pytest.mark.parametrize("path", ["suggestion", "tools menu", "mask switch"])
def test_leak_example_shows_same_table_by_every_path(driver, path):
    driver.open_scene(TRANSLATION_EXPERIMENT, example=0)
    if path == "suggestion":
        apply_suggestion(driver)
    elif path == "tools menu":
        driver.select_menu_item("Tools", "The leak test")
    else:
        driver.toggle_mask("decoder block 1")
        expect(driver.page.locator(".example-guide")).not_to_contain_text("all four settings")
        driver.click_control("Show it")
    values = driver.page.get_by_label("All four settings").locator("td").all_inner_texts()
    assert sorted(map(float, values)) == pytest.approx([0, 0.0768, 0.1651, 0.194], abs=1e-4)


def test_shared_initial_scene_is_independent_of_page_language(create_driver, url):
    sender, receiver = create_driver(url, locale="ca"), create_driver(url, 390, 800, locale="es")
    sender.open_scene()
    sender.page.locator("#header-menus .menu > button").first.click()
    sender.page.locator(":popover-open .menu-item").first.click()
    receiver.load_page("#" + sender.page.locator("#share-link").input_value().partition("#")[2])
    expect(receiver.page.locator("#text")).to_have_value("El gat beu")
    assert receiver.get_probabilities() == sender.get_probabilities()
