"""Dynamically imported code loads after a server outage."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.driver import TRANSLATION_EXPERIMENT
from tests.support.servers import run_server_thread


def click_tool(page, title):
    """Open a tool without waiting for it to render."""
    page.get_by_role("button", name="Tools").click()
    page.locator(":popover-open").get_by_text(title, exact=True).click()


def test_tools_and_dialog_opened_offline_load_on_reconnect_without_reload(create_driver):
    with run_server_thread() as url:
        driver = create_driver(url)
        driver.open_scene(TRANSLATION_EXPERIMENT)
    page = driver.page
    driver.expected_failures.append("net::")
    time_origin = page.evaluate("performance.timeOrigin")
    click_tool(page, "Parameters by part")
    expect(page.locator("#status")).to_contain_text("The server went away")
    click_tool(page, "Loss")
    page.locator("#output").get_by_role("button", name="Export").click()
    with run_server_thread(port=urlsplit(url).port):
        expect(page.locator(".export-preview")).to_be_visible()
        driver.press_keys("Escape")
        expect(page.locator("#tool")).to_contain_text("Mean loss 3.292")
        driver.select_menu_item("Tools", "Parameters by part")
        expect(page.locator("#tool h2")).to_contain_text("59,008 parameters")
        expect(page.locator("#status")).to_be_empty()
    assert page.evaluate("performance.timeOrigin") == time_origin


@pytest.mark.parametrize("module", ["view.js", "figures.js"], ids=["entry module", "dependency"])
def test_tool_loads_after_interrupted_module_fetch(driver, module):
    driver.expected_failures.append("net::")
    driver.page.route(f"**/position-encodings/{module}", lambda route: route.abort(), times=1)
    driver.open_scene(TRANSLATION_EXPERIMENT)
    click_tool(driver.page, "The position lab")
    expect(driver.page.locator("#status")).to_contain_text("The server went away")
    expect(driver.page.locator("#tool h2")).to_have_text("The position lab")
    assert driver.get_scene_state()["experiment"] == TRANSLATION_EXPERIMENT


def test_missing_module_shows_error_after_one_reload(driver):
    driver.expected_failures.append(404)
    driver.page.route("**/views/loss.js", lambda route: route.fulfill(status=404, content_type="text/javascript"))
    driver.open_scene(TRANSLATION_EXPERIMENT)
    load_events = []
    driver.page.on("load", lambda page: load_events.append(page))
    click_tool(driver.page, "Loss")
    expect(driver.page.locator("#tool").get_by_role("alert")).to_contain_text("Try again")
    assert len(load_events) == 1
