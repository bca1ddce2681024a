"""A double click acts once, and repeated clicks open one dialog."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT
from tests.browser.firefox import REQUIRES_DOUBLE_CLICK


@REQUIRES_DOUBLE_CLICK
def test_double_click_acts_once(driver):
    page = driver.page
    driver.open_scene(CAT_EXPERIMENT | {"positions": False, "scaling": False})
    page.locator("#chips .danger").first.dblclick()
    driver.wait_until_rendered()
    assert driver.get_chip_labels() == ["score scaling off"]
    page.get_by_role("switch", name="Hide later tokens in block 0").dblclick()
    driver.wait_until_rendered()
    assert driver.get_chip_labels() == ["score scaling off", "block 0 mask off"]
    driver.click_control("Reset")
    page.get_by_role("button", name="Next token").dblclick()
    expect(page.locator(".generated-text dd")).to_have_text("sofa")
    driver.wait_until_rendered()
    assert len(driver.get_scene_state()["experiment"]["continuation"]) == 1
    page.get_by_role("button", name="Tools").dblclick()
    expect(page.locator(":popover-open")).to_have_count(1)


@pytest.mark.parametrize(("click_count", "interval_ms"), [(2, 350), (3, 0)])
def test_deliberate_repeated_clicks_all_count(driver, click_count, interval_ms):
    page = driver.page
    driver.open_scene(CAT_EXPERIMENT)
    driver.click_repeatedly(page.get_by_role("button", name="Next token"), click_count, interval_ms)
    expect(page.locator(".generated-text dd")).to_have_text("sofa." if click_count == 2 else "sofa. The")
    driver.click_repeatedly(page.get_by_role("button", name="Step back"), click_count, interval_ms)
    expect(page.locator(".generated-text")).to_have_count(0)
    driver.load_page("lessons/mask#1")
    driver.click_repeatedly(page.get_by_role("button", name="Next", exact=True), click_count, interval_ms)
    assert page.url.endswith(f"#{1 + click_count}")


@REQUIRES_DOUBLE_CLICK
def test_double_click_opens_one_dialog_and_backdrop_closes_it(driver):
    page = driver.page
    driver.open_scene(CAT_EXPERIMENT)
    for _ in range(2):  # The second time, the module is loaded and the dialog opens between the clicks.
        page.locator("#output").get_by_role("button", name="Export").dblclick(delay=30)
        expect(page.locator("dialog[open] .export-preview")).to_have_count(1)
        page.mouse.click(2, 2)
        expect(page.locator("dialog")).to_have_count(0)


def test_clicks_while_offline_open_one_dialog(driver):
    page = driver.page
    driver.expected_failures.append("net::")
    driver.open_scene(CAT_EXPERIMENT)
    page.route("**/healthz", lambda route: route.abort())
    for _ in range(3):
        page.get_by_role("button", name="Classroom").click()
        page.locator(":popover-open").get_by_text("Share", exact=True).click()
    expect(page.locator("#status")).to_contain_text("The server went away")
    page.unroute("**/healthz")
    expect(page.locator("#share-link").first).to_be_visible()
    expect(page.locator("dialog")).to_have_count(1)


@pytest.mark.parametrize("name", ["Hide later tokens in block 0", "Positions", "Masks in the whole decoder"])
def test_second_toggle_during_pending_run_reverts_first(driver, name):
    page = driver.page
    driver.open_scene(CAT_EXPERIMENT)
    if not name.startswith("Hide"):
        driver.click_control("Switches")
    page.route("**/api/screen", lambda route: None)  # The request stays pending.
    switch = page.get_by_role("switch", name=name)
    switch.press("Enter")
    chips = page.locator("#chips .danger")
    expect(chips).not_to_have_count(0)
    switch.press("Enter")
    expect(chips).to_have_count(0)
