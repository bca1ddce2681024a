"""The header menus: projector mode, the hidden answer, Share, the tour, themes and languages."""

import pytest
from playwright.sync_api import expect

from streamglass.app.cli.catalogs import list_catalog_paths
from streamglass.app.i18n.languages import Language, get_languages
from tests.browser.driver import CAT_EXPERIMENT, encode_fragment
from tests.support.servers import run_server_thread

OVERFLOW_SCRIPT = "({scrollWidth, scrollHeight}) => [scrollWidth - innerWidth, scrollHeight - innerHeight]"
# Reads the background of the first block, near its bottom left corner.
BAND_PIXEL_SCRIPT = """(canvas) => {
    const { width, marks } = canvas.closest("sg-figure").drawing;
    const { x, y, height } = marks.find(({ fill }) => fill === "band");
    const scale = canvas.width / width;
    return [...canvas.getContext("2d").getImageData((x + 4) * scale, (y + height - 10) * scale, 1, 1).data];
}"""
BAND_COLORS = {"dark": [0x1E, 0x22, 0x2E, 255], "light": [0xF7, 0xF8, 0xFB, 255]}


def get_font_size(driver):
    return driver.page.evaluate("parseFloat(getComputedStyle(document.body).fontSize)")


@pytest.mark.parametrize("viewport_size", [(1280, 720), (1024, 768)])
def test_projector_shortcut_enlarges_text_without_overflow_and_persists(create_driver, url, viewport_size):
    driver = create_driver(url, *viewport_size)
    driver.open_scene(CAT_EXPERIMENT, station="decoder.1.self_attn")
    default_font_size = get_font_size(driver)
    driver.press_keys("p")
    for _ in ("explorer", "lesson"):
        assert get_font_size(driver) >= 1.4 * default_font_size
        assert driver.page.locator("html").evaluate(OVERFLOW_SCRIPT) == [0, 0]
        driver.load_page("lessons/belt#2")
    driver.press_keys("f")
    assert driver.page.locator(".view.maximized").bounding_box()["width"] > viewport_size[0] - 20
    driver.press_keys("Escape")
    expect(driver.page.locator(".view.maximized")).to_have_count(0)


def test_shortcuts_ignore_text_inputs_and_can_be_disabled(driver):
    driver.open_scene(CAT_EXPERIMENT)
    default_font_size = get_font_size(driver)
    driver.page.locator("#text").focus()
    driver.press_keys("p")
    driver.select_menu_item("Classroom", "One-key shortcuts")
    driver.press_keys("p")
    assert get_font_size(driver) == default_font_size


def test_share_dialog_copies_link_without_clipboard_api(server_stack, create_driver):
    url = server_stack.enter_context(run_server_thread(public_url="http://192.168.1.20:8000"))
    driver = create_driver(url)
    page = driver.page
    page.add_init_script("delete Navigator.prototype.clipboard")
    driver.open_scene(CAT_EXPERIMENT, station="decoder.0.ffn")
    link = page.url.replace(url, "http://192.168.1.20:8000")
    driver.select_menu_item("Classroom", "Share")
    assert page.get_by_alt_text("QR code of the link").bounding_box()["height"] > 500
    driver.click_control("Copy the link")
    driver.press_keys("Escape")
    driver.expected_failures.append(413)  # The pasted link exceeds the model's token limit.
    page.locator("#text").select_text()
    driver.press_keys("ControlOrMeta+v")
    expect(page.locator("#text")).to_have_value(link)
    driver.open_scene(CAT_EXPERIMENT, note="x" * 3000)
    driver.select_menu_item("Classroom", "Share")
    expect(page.get_by_role("dialog")).to_contain_text("too long for a QR code")


def test_share_dialog_on_loopback_server_shows_hosting_instructions(driver):
    driver.load_page("lessons/belt#3")
    driver.select_menu_item("Classroom", "Share")
    expect(driver.page.get_by_role("dialog")).to_contain_text("streamglass serve --host 0.0.0.0")
    expect(driver.page.locator("#share-link")).to_have_value(f"{driver.url}/lessons/belt#3&examples=en&state=%7B%7D")


def test_tour_is_prompted_once_and_supports_touch(create_driver, url):
    driver = create_driver(url, 390, 800, has_touch=True)
    driver.open_scene(CAT_EXPERIMENT)
    page = driver.page
    expect(page.locator("#tour")).to_be_hidden()
    page.get_by_role("button", name="Take the tour").tap()
    for step in range(1, 7):
        expect(page.locator("#tour")).to_contain_text(f"{step} of 6")
        expect(page.locator(".tour-target")).to_be_in_viewport()
        page.locator("#tour .primary").tap()
    expect(page.locator("#tour")).to_be_hidden()
    expect(page.locator("#inspector")).to_be_hidden()
    driver.open_scene(CAT_EXPERIMENT)
    expect(page.locator("#tour-prompt")).to_be_hidden()


def test_theme_follows_system_until_selected(create_driver, url):
    driver = create_driver(url, color_scheme="dark")
    driver.open_scene(CAT_EXPERIMENT)
    canvas = driver.page.locator("#residual-stream canvas")
    assert canvas.evaluate(BAND_PIXEL_SCRIPT) == BAND_COLORS["dark"]
    driver.select_menu_item("and theme", "Light")
    assert canvas.evaluate(BAND_PIXEL_SCRIPT) == BAND_COLORS["light"]
    driver.open_scene(CAT_EXPERIMENT)
    assert canvas.evaluate(BAND_PIXEL_SCRIPT) == BAND_COLORS["light"]


def test_language_switch_keeps_scene_and_persists(driver, monkeypatch):
    catalan = Language("ca")
    catalan.messages, catalan.errors = {"Tiny GPT": "GPT menut"}, {"out_of_range": "Cap {index}!"}
    monkeypatch.setitem(get_languages(), "ca", catalan)
    driver.open_scene(CAT_EXPERIMENT, station="decoder.0.ffn")
    initial_state = driver.get_scene_state()
    with driver.page.expect_event("load"):
        driver.page.get_by_role("button", name="and theme").click()
        driver.page.get_by_role("button", name="Català").click()
    expect(driver.page.locator("#input-bar .truncated")).to_have_text("GPT menut")
    assert driver.get_scene_state() == initial_state
    driver.expected_failures.append(422)
    driver.open_scene(CAT_EXPERIMENT | {"ablations": [{"station": "decoder.0.self_attn", "head": 99}]})
    expect(driver.page.locator("#status")).to_contain_text("Cap 99!")


@pytest.mark.parametrize(
    "code", [pytest.param(path.stem, marks=pytest.mark.languages) for path in list_catalog_paths()] + ["en"]
)
def test_first_render_transfers_under_300_kb(create_driver, url, code):
    driver = create_driver(url, is_isolated=True, locale=code)
    driver.page.add_init_script("performance.setResourceTimingBufferSize(1000)")
    driver.load_page(encode_fragment(CAT_EXPERIMENT))
    assert driver.page.locator("html").get_attribute("lang") == code
    assert (
        50_000 < sum(driver.page.evaluate("performance.getEntries().map((entry) => entry.transferSize ?? 0)")) < 300_000
    )
