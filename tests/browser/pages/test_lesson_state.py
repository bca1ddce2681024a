"""The lesson player's stored progress, share links, navigation, and sentences about results."""

import pytest
from playwright.sync_api import expect

from tests.browser.firefox import REQUIRES_DOUBLE_CLICK
from tests.browser.lesson_driver import LessonDriver


@pytest.fixture
def lesson_driver(driver):
    return LessonDriver(driver)


def test_shared_step_has_same_text_try_and_numbers_in_another_language(create_driver, url):
    teacher = LessonDriver(create_driver(url, locale="ca"))
    teacher.open_path("/belt#7")
    teacher.press_key("PageDown")
    learner = LessonDriver(create_driver(url, width=390, height=844, locale="es"))
    learner.open_path(teacher.get_share_path())
    page = learner.page
    expect(page.locator("html")).to_have_attribute("lang", "es")
    expect(page.locator(".input-summary")).to_contain_text("El gat dorm al")
    expect(page.locator("button.try")).to_have_attribute("aria-pressed", "true")
    assert learner.get_probabilities() == teacher.get_probabilities()
    expect(page.locator(".outcome")).to_contain_text(teacher.page.locator(".outcome .live-value").last.inner_text())
    assert page.inner_text(".outcome") != teacher.page.inner_text(".outcome"), "the prose is in the reader's language"
    learner.press_key("PageDown")
    expect(page.locator(".input-summary")).to_contain_text("El gat dorm al")


def test_shared_link_does_not_replace_stored_text_and_damaged_link_is_reported(lesson_driver):
    page = lesson_driver.page
    lesson_driver.open_path("/tokens#1")
    shared_path = lesson_driver.get_share_path()
    page.keyboard.press("Escape")
    lesson_driver.driver.fill_text("Laura sleeps")
    lesson_driver.open_path(shared_path)
    expect(page.locator("#text")).not_to_have_value("Laura sleeps")
    lesson_driver.open_path(shared_path[:-3])
    expect(page.locator("#status")).to_contain_text("This link is cut short")
    expect(page.locator("#text")).to_have_value("Laura sleeps")


def test_lesson_is_done_only_when_questions_are_answered(lesson_driver):
    page, driver = lesson_driver.page, lesson_driver.driver
    lesson_driver.open_path("/mask")
    for _ in range(6):
        driver.click_control("Next")
    lesson_driver.press_key("PageDown")  # reveals the answer without a prediction
    lesson_driver.open_path("")
    card = page.locator(".card", has=page.locator("a[href$='/mask.md']"))
    expect(card.locator(".lesson-progress")).to_have_text("2 questions left")
    assert card.locator("h2 a").get_attribute("href").endswith("/mask#6")
    lesson_driver.open_path("/mask#7")
    driver.click_control("Ask again")
    for _ in range(2):
        page.get_by_role("radio").first.check()
        driver.click_control("Run it and check")
        driver.click_control("Back")
    lesson_driver.open_path("")
    expect(card.locator(".lesson-progress")).to_have_text("✓ Done")


def test_lesson_completed_in_first_release_stays_done(lesson_driver):
    lesson_driver.open_path("")
    lesson_driver.page.evaluate("localStorage['streamglass.seen.mask'] = '0,1,2,3,4,5,6'")
    lesson_driver.open_path("/mask#7")
    lesson_driver.open_path("")
    expect(lesson_driver.page.locator(".card.completed")).to_contain_text("The mask")


def test_answer_survives_navigation_reload_and_language_change_until_cleared(lesson_driver):
    page, driver = lesson_driver.page, lesson_driver.driver
    lesson_driver.open_path("/belt#9")
    page.get_by_label("It stays exactly the same.").check()
    page.get_by_role("button", name="Run it and check").dblclick()
    driver.click_control("Next")
    driver.click_control("Back")
    expect(page.locator(".outcome")).to_contain_text("You predicted it.")
    lesson_driver.reload_page()
    expect(page.locator(".input-summary")).to_contain_text("The dog sleeps on the")
    lesson_driver.select_language("Català")
    expect(page.locator(".input-summary")).to_contain_text("El gos dorm al")
    expect(page.get_by_role("radio").nth(1)).to_be_checked()
    expect(page.locator(".feedback.correct")).to_be_visible()
    lesson_driver.select_language("English")
    driver.click_control("Step 1: A machine that guesses", "link")
    driver.click_control("Clear my answers in this lesson")
    lesson_driver.open_path("/belt#9")
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)


def test_typed_text_try_and_generated_tokens_survive_page_and_language_change(lesson_driver):
    page, driver = lesson_driver.page, lesson_driver.driver
    lesson_driver.open_path("/output#2")
    driver.click_control("Next token")
    expect(page.get_by_role("button", name="Step back")).to_be_enabled()
    driver.wait_until_rendered()
    generated_probabilities = lesson_driver.get_probabilities()
    lesson_driver.open_path("/heads#6")
    driver.fill_text("Laura Chen is here. Hello, Laura")
    driver.click_control("Switch the induction heads off")
    ablated_probabilities = lesson_driver.get_probabilities()
    lesson_driver.select_language("Català")
    expect(page.locator("#text")).to_have_value("Laura Chen is here. Hello, Laura")
    assert lesson_driver.get_probabilities() == ablated_probabilities
    lesson_driver.open_path("/output#2")
    assert lesson_driver.get_probabilities() == generated_probabilities


def test_generation_keeps_generated_text_valid_and_is_not_called_a_change(lesson_driver):
    step, driver = lesson_driver.page.locator("#step"), lesson_driver.driver
    lesson_driver.open_path("/translator#7")
    driver.click_control("Next token")
    expect(step).to_contain_text("You should get “i like the red house”.")
    driver.fill_text("el gato negro")
    expect(step.locator(".qualifier")).to_have_text("(before the change)")
    lesson_driver.open_path("/output#6")
    driver.click_control("Next token")
    expect(step.locator(".qualifier")).to_have_text("(before generating)")


def test_result_sentence_is_shown_only_while_true_of_run_on_screen(lesson_driver):
    page, driver = lesson_driver.page, lesson_driver.driver
    lesson_driver.open_path("/mask#2")
    expect(page.locator("#step")).to_contain_text("an attention weight of exactly 0.")
    driver.click_control("Take the mask off")
    expect(page.locator("#step")).to_contain_text("an attention weight of exactly 0 (before the change).")
    expect(page.locator(".outcome")).to_contain_text("Now the same cell takes")
    page.locator("#scene-controls .chips button").first.click()
    expect(page.locator(".outcome")).to_be_empty()
    expect(page.locator("#step")).to_contain_text("an attention weight of exactly 0.")
    driver.click_control("Back to the lesson's result")
    expect(page.locator(".outcome")).to_contain_text("Now the same cell takes")


def test_outcome_is_hidden_when_selection_that_it_quotes_changes(lesson_driver):
    lesson_driver.open_path("/training#6")
    lesson_driver.press_key("PageDown")
    assert lesson_driver.read_step()["revealed"]
    lesson_driver.driver.click_control("Español", within="#views")
    assert not lesson_driver.read_step()["revealed"]


def test_page_up_at_first_step_opens_previous_lesson(lesson_driver):
    page = lesson_driver.page
    lesson_driver.open_path("/heads")
    page.keyboard.press("PageUp")
    page.wait_for_url("**/lessons/mask#7")
    expect(page.locator("#step")).to_be_visible()


@REQUIRES_DOUBLE_CLICK
def test_double_click_moves_one_step(lesson_driver):
    page = lesson_driver.page
    lesson_driver.open_path("/mask#5")
    for name, expected_fragment in (("Next", "#6"), ("Back", "#5")):
        page.get_by_role("button", name=name, exact=True).dblclick()
        lesson_driver.driver.wait_until_rendered()
        assert page.url.endswith(expected_fragment)


def test_progress_is_cleared_only_after_confirmation(lesson_driver):
    driver, progress = lesson_driver.driver, lesson_driver.page.locator(".lesson-progress").first
    lesson_driver.open_path("/belt")
    lesson_driver.open_path("")
    for button_name, is_kept in (("Cancel", True), ("Forget it", False)):
        driver.click_control("Forget my progress")
        driver.click_control(button_name)
        assert progress.inner_text().startswith("1 of") == is_kept
