"""Typed text and settings survive a reload, a visit to another page and a change of model."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT, IOI_EXPERIMENT


@pytest.mark.parametrize("route", ["reload", "Lessons", "Train"])
def test_scene_and_unsubmitted_fields_survive_navigation(driver, route):
    page = driver.page
    driver.open_scene(CAT_EXPERIMENT, tool="edit", sampling={"temperature": 2})
    page.get_by_label("New answer").fill("Madrid")
    driver.click_control("Collect")
    page.get_by_label("Caption").fill("A caption")
    driver.press_keys("Escape")
    page.locator("#text").press("End")
    page.keyboard.type(" bed")
    if route == "reload":
        page.reload()
    else:
        for name in (route, "Explore"):
            page.locator(".site-header nav").get_by_role("link", name=name).click()
    driver.wait_until_rendered()
    expect(page.locator("#text")).to_have_value("The cat sleeps on the bed")
    expect(page.get_by_role("button", name="Temperature 2")).to_be_visible()
    expect(page.get_by_label("New answer")).to_have_value("Madrid")
    expect(page.get_by_label("Caption")).to_have_value("A caption")


def test_hidden_answer_stays_hidden_after_reload(driver):
    driver.open_scene(CAT_EXPERIMENT)
    driver.press_keys("h")
    driver.page.reload()
    expect(driver.page.locator("#output")).to_contain_text("The model's answer is hidden")


@pytest.mark.parametrize("is_typed", [True, False])
def test_model_switch_keeps_example_text_only_if_typed(driver, is_typed):
    driver.open_scene(IOI_EXPERIMENT, example=0)
    if is_typed:
        driver.fill_text("When")
        driver.fill_text(IOI_EXPERIMENT["text"])
    driver.select_menu_item("Model:", "Tiny GPT")
    expect(driver.page.get_by_role("button", name="Model: Tiny GPT")).to_be_visible()
    expect(driver.page.locator("#text")).to_have_value((IOI_EXPERIMENT if is_typed else CAT_EXPERIMENT)["text"])
