"""Collecting scenes, and the editor's protection of unsaved lessons."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT
from tests.browser.firefox import REQUIRES_DOUBLE_CLICK
from tests.browser.lesson_driver import LessonDriver

DRAFT_SOURCE = "# Unsaved\n\n```lesson\nformat: 1\n```\n\n## One\n\n## Two\n\n## Three\n"
OTHER_FILE = {"name": "a.md", "mimeType": "", "buffer": b"# Opened\n\n```lesson\nformat: 1\n```\n\n## Four\n"}


@pytest.fixture
def lesson_driver(driver):
    return LessonDriver(driver)


def type_draft(lesson_driver):
    lesson_driver.open_path("/editor")
    lesson_driver.page.locator("textarea").fill(DRAFT_SOURCE)
    lesson_driver.driver.wait_until_rendered()


def test_collected_scene_is_added_once_and_presents_same_numbers_and_word(lesson_driver):
    page, driver = lesson_driver.page, lesson_driver.driver
    driver.open_scene(CAT_EXPERIMENT | {"text": "The cat\xa0sleeps on the"}, tool="why", token="bed")
    expected_probabilities = list(driver.get_probabilities().values())
    assert expected_probabilities[0] == pytest.approx(0.145, abs=1e-3)
    driver.click_control("Collect")
    page.get_by_label("Title").fill("No-break space")
    lesson_driver.reload_page()
    driver.click_control("Collect")
    expect(page.get_by_label("Title")).to_have_value("No-break space")
    page.get_by_role("button", name="Add to my lesson").dblclick()
    expect(page.locator(".add-step-form")).to_contain_text("Your lesson has 1 step.")
    expect(page.get_by_label("Title")).to_have_value("")
    lesson_driver.open_path("/mine")
    expect(page.locator("#step-list a")).to_have_count(1)
    assert lesson_driver.get_probabilities() == expected_probabilities
    expect(page.locator(".token-input")).to_have_value("bed")


def test_collect_confirmation_is_cleared_when_scene_changes(driver):
    page = driver.page
    driver.open_scene(CAT_EXPERIMENT)
    driver.click_control("Collect")
    page.get_by_label("Title").fill("One")
    driver.click_control("Add to my lesson")
    expect(page.locator(".add-step-form")).to_contain_text("Added.")
    driver.fill_text("The dog sleeps on the")
    expect(page.locator(".add-step-form")).not_to_contain_text("Added.")


def test_opening_file_keeps_unsaved_lesson_after_leaving_editor(lesson_driver):
    page, driver = lesson_driver.page, lesson_driver.driver
    type_draft(lesson_driver)
    lesson_driver.reload_page()
    expect(page.locator("textarea")).to_have_value(DRAFT_SOURCE)
    page.locator("input[type=file]").set_input_files(OTHER_FILE)
    expect(page.get_by_role("heading", name="Opened")).to_be_visible()
    lesson_driver.open_path("/editor")
    driver.click_control("Open: Unsaved")
    expect(page.locator("textarea")).to_have_value(DRAFT_SOURCE)
    driver.click_control("Delete: Opened")
    driver.click_control("Undo")
    driver.click_control("Start a new one")
    expect(page.locator(".draft-archive bdi")).to_have_text(["Unsaved", "Opened"])


def test_file_does_not_replace_lesson_that_storage_cannot_keep(lesson_driver):
    page = lesson_driver.page
    type_draft(lesson_driver)
    page.evaluate("""() => {
        for (let size = 1 << 22; size; size >>= 1)
            try { localStorage.setItem("filler", (localStorage.filler ?? "") + "x".repeat(size)); } catch {}
    }""")
    page.locator("input[type=file]").set_input_files(OTHER_FILE)
    expect(page.get_by_role("alert")).to_contain_text("no room to keep both lessons")
    lesson_driver.reload_page()
    expect(page.locator("textarea")).to_have_value(DRAFT_SOURCE)


@REQUIRES_DOUBLE_CLICK
def test_double_click_removes_one_step(lesson_driver):
    page = lesson_driver.page
    type_draft(lesson_driver)
    page.get_by_role("button", name="Remove: One").click()
    lesson_driver.driver.wait_until_rendered()  # The next step's button is now under the pointer.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    lesson_driver.driver.wait_until_rendered()
    expect(page.locator(".draft-steps a")).to_have_text(["Two", "Three"])


def test_lesson_file_downloads_in_selected_language_and_opens_again(lesson_driver):
    page = lesson_driver.page
    lesson_driver.open_path("")
    lesson_driver.select_language("Català")
    with page.expect_download() as download:
        page.locator("a[href$='/belt.md']").click()
    lesson_driver.open_path("/editor")
    page.locator("input[type=file]").set_input_files(Path(download.value.path()))
    expect(page.locator("textarea")).to_have_value(re.compile("sentence: El gat dorm al"))
    expect(page.locator(".draft-steps li")).to_have_count(10)
