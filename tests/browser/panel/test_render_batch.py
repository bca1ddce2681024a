"""One change paints each figure once, and a slow view does not delay the others."""

from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT

ATTENTION = "decoder.1.self_attn"
# Records the id of the view of each painted canvas. Every paint starts with the assignment of `textBaseline`.
RECORD_PAINTS_SCRIPT = """() => {
    window.paintedViews = [];
    const { prototype } = CanvasRenderingContext2D;
    const descriptor = Object.getOwnPropertyDescriptor(prototype, "textBaseline");
    Object.defineProperty(prototype, "textBaseline", {
        ...descriptor,
        set(value) {
            paintedViews.push(this.canvas.closest(".view").id);
            descriptor.set.call(this, value);
        },
    });
}"""


def test_opening_block_paints_each_figure_once(driver):
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION)
    driver.press_keys("Escape")
    # The responses are cached, so the batch cannot time out on a slow machine.
    point = driver.locate_target("residual-stream", f"{ATTENTION}@4")
    driver.page.evaluate(RECORD_PAINTS_SCRIPT)
    driver.page.mouse.click(*point)
    driver.wait_until_rendered()
    assert sorted(driver.page.evaluate("paintedViews")) == ["inspector", "output", "residual-stream"]


def test_pending_view_is_dimmed_and_does_not_delay_others(driver):
    page, routes = driver.page, []
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION, head=0)
    page.route("**/api/images", lambda route: routes.append(route))
    page.get_by_role("button", name="Switch off", exact=True).click()
    expect(page.locator("#output .legend")).to_contain_text("baseline")
    expect(page.locator("#chips .danger")).to_have_count(1)
    expect(page.locator("#inspector > .view-body")).to_have_css("opacity", "0.55")
    for route in routes:
        route.continue_()
    expect(page.locator("#inspector > .view-body")).to_have_css("opacity", "1")
    expect(page.get_by_role("button", name="Switch on", exact=True)).to_be_visible()
