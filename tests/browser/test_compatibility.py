"""Links and browser storage from release 0.1.0 keep working."""

import json
from pathlib import Path
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "contract" / "fixtures"
LINKS = json.loads((FIXTURE_DIRECTORY / "links-v1.json").read_text("utf-8"))
DRAFT_SOURCE = (FIXTURE_DIRECTORY / "lesson-v1.md").read_text("utf-8")
# Progress is the zero-based indices of the visited steps, most recent last. Cleared progress is an empty string.
LOCAL_STORAGE = {
    "streamglass.draft": DRAFT_SOURCE,
    "streamglass.seen.mine": "1",
    "streamglass.seen.mask": "0,4,2",
    "streamglass.seen.belt": "",
}
COOKIES = {
    "streamglass_language": "ca",
    "streamglass_theme": "dark",
    "streamglass_projector": "on",
    "streamglass_keys": "off",
    "streamglass_tour": "seen",
    "streamglass_visitor": "0123456789abcdef" * 2,
}


def decode_link(link):
    return json.loads(unquote(link["fragment"].removeprefix("#v1=")))


def open_link(driver, model):
    (link,) = [link for link in LINKS if decode_link(link)["experiment"]["model"] == model]
    driver.load_page(link["fragment"])


@pytest.mark.parametrize("link", LINKS, ids=lambda link: decode_link(link)["experiment"]["model"])
def test_link_shows_recorded_probabilities(driver, link):
    driver.load_page(link["fragment"])
    expected = {token.replace(" ", "·"): probability for token, probability in link["top_tokens"].items()}
    top_probabilities = dict(list(driver.get_probabilities().items())[: len(expected)])
    assert top_probabilities == pytest.approx(expected, abs=1e-4)
    assert driver.get_scene_state() == decode_link(link)
    expect(driver.page.locator("#status")).to_be_empty()


def test_link_restores_head_key_and_difference_selection(driver):
    open_link(driver, "tiny-gpt")
    expect(driver.page.locator("#inspector h2")).to_have_text("Block 1: head 2")
    expect(driver.page.get_by_role("heading", name="Attention weights: “·in” → “·Eiffel”")).to_be_visible()
    expect(driver.page.get_by_role("button", name="What changed")).to_have_attribute("aria-pressed", "true")


def test_link_restores_tool_and_sampling_settings(driver):
    open_link(driver, "lesson")
    expect(driver.page.locator("#tool h2")).to_have_text("Sampling the next token")
    for label, expected_value in {"Temperature": "0.8", "Top-k": "5", "Seed": "3"}.items():
        expect(driver.page.get_by_label(label)).to_have_value(expected_value)


def test_stored_progress_and_draft_are_read(driver):
    page = driver.page
    page.goto(f"{driver.url}/docs")
    page.evaluate("(items) => Object.assign(localStorage, items)", LOCAL_STORAGE)

    driver.load_page("lessons")
    card = page.locator(".card", has=page.locator("h2 a[href$='/lessons/mask#3']"))
    expect(card).to_contain_text("3 of 7 steps")
    expect(page.locator(".lesson-progress", has_text=" of ")).to_have_count(1)
    driver.load_page("lessons/editor")
    expect(page.locator("textarea")).to_have_value(DRAFT_SOURCE)
    assert page.evaluate("({ ...localStorage })") == LOCAL_STORAGE

    driver.load_page("lessons/mask#3")
    expect(page.locator("#step-list .visited")).to_have_text(["1", "3", "5"])
    driver.load_page("lessons/mine#1")
    expect(page.locator("#step-list .visited")).to_have_count(2)


def test_stored_cookies_are_read(create_driver, url):
    driver = create_driver(url, locale="en", color_scheme="light")
    page = driver.page
    page.context.add_cookies([{"name": name, "value": value, "url": url} for name, value in COOKIES.items()])
    driver.open_scene(CAT_EXPERIMENT)
    expect(page.locator("html")).to_have_attribute("lang", "ca")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.locator("#tour-prompt")).to_be_empty()
    driver.press_keys("p")  # With shortcuts enabled, this would turn projector mode off.
    expect(page.locator("html")).to_have_attribute("data-projector", "")
    assert {cookie["name"]: cookie["value"] for cookie in page.context.cookies()} == COOKIES
