"""The explanation bar's wording, its walk under rapid input, and its controls on a phone."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT

ATTENTION = "decoder.1.self_attn"


def get_picked_index(driver):
    return driver.get_scene_state()["selection"]["cell"]["index"]


def test_formula_has_named_left_side_and_no_leading_parentheses(driver):
    experiment = CAT_EXPERIMENT | {"ablations": [{"station": ATTENTION, "head": 0}]}
    expected_patterns = [
        ("decoder.embed", "token", [1, 2], r"weight at row \d+, column 2 = −[\d.]+ No other cell"),
        ("decoder.embed", "stream", [1, 2], r"the same cell of the input = −[\d.]+"),
        (ATTENTION, "z", [0, 1, 2], r"the value that your change sets = 0 No other cell"),
        (ATTENTION, "scores", [1, 3, 1], r"\(.* smaller terms\) ÷ √24 = "),
        (ATTENTION, "k", [1, 3, 1], r"−[\d.]+ × cos\([\d.]+\) − \(−[\d.]+\) × sin"),
    ]
    for case_index, (stage_name, part, index, pattern) in enumerate(expected_patterns):
        open_link = driver.navigate_to_scene if case_index else driver.open_scene
        open_link(experiment, station=stage_name, cell={"name": f"{stage_name}.{part}", "index": index})
        assert re.match(pattern, " ".join(driver.page.locator(".explanation-body").inner_text().split()))


def test_press_during_pending_render_keeps_walk(driver):
    cell = {"name": f"{ATTENTION}.stream", "index": [4, 3]}
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION, cell=cell)
    largest_input = driver.page.locator(".explanation .input.largest")
    largest_input.evaluate("(button) => button.click()")
    driver.wait_until_rendered()
    largest_input.evaluate("(button) => { button.click(); button.click(); }")
    driver.wait_until_rendered()
    for _ in range(2):
        driver.page.locator(".explanation").get_by_role("button", name="Step back").dispatch_event("click")
        driver.wait_until_rendered()
    assert driver.get_scene_state()["selection"]["cell"] == cell


@pytest.mark.chromium_only(reason="Over BiDi, Playwright's touchscreen.tap does nothing.")
def test_phone_keeps_picked_cell_above_bar_and_steps_to_any_cell(create_driver, url):
    driver = create_driver(url, 390, 800, has_touch=True, is_mobile=True)
    page = driver.page
    driver.open_scene(CAT_EXPERIMENT, station="decoder.1.ffn")
    # This scrolls the cell to the bottom of the screen, where the bar appears.
    page.touchscreen.tap(*driver.locate_target("inspector", "decoder.1.ffn.act", 3, 100))
    bar = page.locator(".explanation")
    expect(bar.locator("h3")).to_contain_text("Neuron activations")
    driver.wait_until_rendered()
    focus_ring = page.locator("#inspector .focus-ring").bounding_box()
    assert 0 <= focus_ring["y"] <= bar.bounding_box()["y"] - focus_ring["height"]

    column_field = bar.get_by_role("spinbutton", name="column")
    column_field.fill("9999")
    column_field.blur()
    expect(column_field).to_have_value("383")
    for name in ("Previous column", "Previous column", "Next row", "Next row"):
        button = bar.get_by_role("button", name=name)
        assert min(button.bounding_box()[size] for size in ("width", "height")) >= 40
        button.tap()
    driver.wait_until_rendered()
    assert get_picked_index(driver) == [4, 381]
    expect(bar.locator("h3")).to_have_text("Neuron activations: “·the”, neuron 381")
