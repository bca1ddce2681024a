"""Text input is displayed verbatim, or rejected with an error message."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driver import TRANSLATION_EXPERIMENT
from tests.support.servers import run_server_thread

MARKUP_TEXT = "</script><img src=x onerror=alert(1)>{{7*7}} <b> =1+1 {token}"


def test_special_characters_are_visible_and_in_token_order(driver):
    driver.open_scene({"model": "gpt2", "text": "Hi"})
    driver.fill_text("猫 “a”\u00a0b\tc\nd<|endoftext|>")
    assert driver.get_tokens()[:3] == ["猫‹1/3›", "猫‹2/3›", "猫‹3/3›"]
    displayed_text = "".join(driver.get_tokens())
    assert all(symbol in displayed_text for symbol in "“”⍽⇥↵")
    assert not any(symbol in displayed_text for symbol in "ĠÃ\ufffd")
    driver.page.mouse.move(*driver.locate_target("residual-stream", f"decoder.token@{len(driver.get_tokens()) - 1}"))
    expect(driver.page.locator(".tooltip")).to_contain_text("Special token “<|endoftext|>”")
    driver.fill_text("אלו")
    assert driver.get_tokens() == ["א", "ל", "ו"]


def test_trailing_space_is_kept_and_explained(driver):
    driver.open_scene({"model": "gpt2", "text": "Hi"})
    expect(driver.page.locator("#output .hint")).to_have_count(0)
    driver.fill_text("Hi ")
    assert driver.get_tokens() == ["Hi", "·"]
    expect(driver.page.locator("#output .hint")).to_contain_text("changes the prediction")


@pytest.mark.parametrize(("character", "expected_text"), [("\n", "a line break (↵)"), ("\t", "a blank character (⇥)")])
def test_other_trailing_whitespace_is_explained(driver, character, expected_text):
    driver.open_scene({"model": "gpt2", "text": f"Hi{character}"})
    expect(driver.page.locator("#output .hint")).to_contain_text(expected_text)


def test_characters_that_tokenizer_loses_are_listed(driver):
    driver.open_scene({"model": "t5", "text": "the cat"})
    expect(driver.page.locator(".message.hint")).to_have_count(0)
    driver.fill_text("the 猫 cat 🙂")
    expect(driver.page.locator(".message.hint")).to_contain_text(re.compile("loses “猫”.*“🙂”"))


def test_markup_is_escaped_in_page_link_and_plotly(driver):
    driver.open_scene({"model": "gpt2", "text": "Hi"}, station="decoder.0.ffn", tab="neurons", tool="journey")
    driver.fill_text(MARKUP_TEXT)
    driver.page.reload()
    driver.wait_until_rendered()
    expect(driver.page.locator("#text")).to_have_value(MARKUP_TEXT)
    assert "".join(driver.get_tokens()).replace("·", " ") == MARKUP_TEXT
    expect(driver.page.locator("main :is(img, script)")).to_have_count(0)

    # No GPT-2 token is a complete HTML tag, but other vocabularies may have one.
    labels = ["<b>bold</b>", "<a href='x'>link</a>", "&amp;"]
    set_row_labels_script = """(rows) => {
        const plot = document.querySelector("sg-plot");
        plot.matrix = { ...plot.matrix, rows, values: plot.matrix.values.slice(0, rows.length) };
    }"""
    driver.page.evaluate(set_row_labels_script, labels)
    expect(driver.page.locator("sg-plot .ytick text")).to_have_text(labels)


def test_invalid_input_shows_hint_and_keeps_last_run(driver):
    driver.expected_failures.append(422)
    driver.open_scene(TRANSLATION_EXPERIMENT)
    initial_tokens = driver.get_tokens()
    driver.fill_text("")
    expect(driver.page.locator("#status")).to_contain_text("Type a few words")
    driver.fill_text("me gus")
    expect(driver.page.locator("#status")).to_contain_text("gus")
    assert driver.get_tokens() == initial_tokens
    driver.click_control("Delete the last word")
    driver.click_control("casa")
    driver.page.locator("#target").focus()
    driver.click_control("red")
    assert driver.get_tokens() == ["me", "casa", "<GO>", "i", "like", "the", "red", "house", "red"]
    expect(driver.page.locator("#status")).to_be_empty()


def test_token_limit_error_states_count_and_limit(server_stack, create_driver):
    url = server_stack.enter_context(run_server_thread(max_tokens=8))
    driver = create_driver(url)
    driver.expected_failures.append(413)
    driver.open_scene({"model": "lesson", "text": "me " * 8})
    assert driver.get_tokens().count("me") == 8
    driver.fill_text("me " * 9)
    message = driver.page.locator("#status").inner_text()
    assert "8" in message and "9" in message


def test_encoder_without_mask_token_shows_instructions(driver):
    driver.open_scene({"model": "bert", "text": "the cat"})
    expect(driver.page.locator("#output")).to_contain_text("Put [MASK] in the text")
    expect(driver.page.get_by_role("button", name="Next token")).to_have_count(0)
    driver.click_control("Add [MASK]")
    expect(driver.page.locator("#output h2")).to_have_text("What belongs at “[MASK]”")


def test_typing_creates_one_history_entry(create_driver, url):
    driver = create_driver(url, is_isolated=True)
    driver.page.clock.set_fixed_time(0)  # A fixed clock prevents a gesture timeout on slow machines.
    driver.open_scene({"model": "llama", "text": "the"})
    history_length = driver.page.evaluate("history.length")
    driver.page.locator("#text").press("End")
    driver.page.keyboard.type(" cat sleeps on the sofa")
    driver.page.wait_for_url(lambda page_url: "sofa" in page_url)
    assert driver.page.evaluate("history.length") == history_length + 1
    driver.page.go_back()
    expect(driver.page.locator("#text")).to_have_value("the")


@pytest.mark.chromium_only(reason="Over BiDi, Playwright reports no request body, and no abort of a held request.")
@pytest.mark.parametrize("superseded_by", ["typing", "another model"])
def test_superseded_request_is_aborted_and_not_rendered(driver, superseded_by):
    driver.open_scene({"model": "llama", "text": "the"})
    page = driver.page
    pending_routes = []
    page.route("**/api/screen", lambda route: pending_routes.append(route), times=1)
    with page.expect_request("**/api/screen"):
        page.locator("#text").fill("slow")
    with page.expect_event("requestfailed", lambda request: "slow" in (request.post_data or "")):
        if superseded_by == "typing":
            driver.fill_text("cat")
        else:
            driver.select_menu_item("Model:", "2017 Transformer (untrained)")
    pending_routes[0].continue_()
    driver.wait_until_rendered()
    assert "".join(driver.get_tokens()).strip("·").endswith("cat" if superseded_by == "typing" else "house")


def test_words_menu_has_words_in_projector_mode(driver):
    driver.open_scene({"model": "tiny-translator", "text": "la casa"})
    driver.press_keys("p")
    driver.select_menu_item("Words", "roja")
    expect(driver.page.locator("#text")).to_have_value("la casa roja")
