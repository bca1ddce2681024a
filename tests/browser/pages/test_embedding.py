"""Share's iframes, in a course page on another site."""

import pytest
from playwright.sync_api import expect

from streamglass.model.registry.catalog import CatalogEntry
from tests.browser.driver import CAT_EXPERIMENT, PageDriver, encode_fragment
from tests.support.file_server import serve_files
from tests.support.servers import run_server_thread

pytestmark = pytest.mark.chromium_only(reason="The init script must run in a cross-site frame.")

BLOCK_STORAGE_SCRIPT = """if (window !== top) for (const name of ["localStorage", "sessionStorage"])
    Object.defineProperty(window, name, { get() { throw new DOMException("Access is denied", "SecurityError"); } });"""


@pytest.fixture(scope="module")
def url():
    """Yield a private server, which allows downloads and training, with no catalog model downloaded."""
    with pytest.MonkeyPatch.context() as monkeypatch, run_server_thread() as base_url:
        monkeypatch.setattr(CatalogEntry, "find_cached_directory", lambda _: None)
        yield base_url


@pytest.fixture
def open_course_page(browser, tmp_path):
    """Yield a function that opens a page with the given HTML, and returns its frame's driver."""
    errors = []
    with serve_files(tmp_path) as course_url, browser.new_context(locale="en") as context:
        context.add_init_script(BLOCK_STORAGE_SCRIPT)
        context.on("weberror", lambda error: errors.append(error.error.stack))

        def open_page(html):
            (tmp_path / "course.html").write_text(f'<meta charset="utf-8"><div style="height: 200px"></div>{html}')
            page = context.new_page()
            page.goto(f"{course_url}/course.html")
            return PageDriver(page.locator("iframe").element_handle().content_frame(), course_url)

        yield open_page
    assert errors == []


def get_embed_code(driver, view_title=None):
    driver.select_menu_item("Classroom", "Share")
    driver.click_control("Embed")
    if view_title:
        driver.page.get_by_label("What to embed").select_option(label=view_title)
    return driver.page.locator("#embed-code").input_value()


def test_embedded_scene_is_live_and_offers_no_download(driver, open_course_page):
    driver.open_scene(CAT_EXPERIMENT | {"text": '"><b>The cat'})
    embedded = open_course_page(get_embed_code(driver))
    frame, course_page = embedded.page, embedded.page.page
    embedded.wait_until_rendered()
    assert embedded.get_probabilities() == driver.get_probabilities()
    expect(frame.get_by_role("navigation")).to_be_hidden()
    history_length = course_page.evaluate("history.length")
    embedded.fill_text("The dog sleeps on the")
    frame.get_by_role("button", name="Model:").click()
    expect(frame.locator(":popover-open")).to_contain_text("An embedded page cannot download models.")
    downloadable_items = frame.locator(":popover-open button", has_text="to download")
    assert {item.is_disabled() for item in downloadable_items.all()} == {True}
    with course_page.context.expect_page() as new_page:
        frame.get_by_role("link", name="Open the full page").click()
    assert new_page.value.url.startswith(f"{driver.url}/#v1=")
    expect(new_page.value.locator("#text")).to_have_value("The dog sleeps on the")
    assert course_page.evaluate("history.length") == history_length


def test_embedded_view_is_the_only_view_and_fits_its_frame(driver, open_course_page):
    driver.open_scene(CAT_EXPERIMENT, tool="lens")
    title = driver.page.locator("#tool h2").inner_text()
    embedded = open_course_page(get_embed_code(driver, title))
    embedded.wait_until_rendered()
    assert embedded.page.locator(".view:visible h2").all_inner_texts() == [title]
    assert embedded.get_table("single-view") == driver.get_table("tool")
    assert embedded.page.evaluate("document.documentElement.scrollHeight <= innerHeight")


def test_message_in_narrow_embedded_view_is_not_stretched(url, open_course_page):
    fragment = encode_fragment({"model": "lesson", "text": "xyz"})
    frame = open_course_page(f'<iframe src="{url}/?embed=output{fragment}" width="600" height="900"></iframe>').page
    message = frame.locator("#status .message", has_text="xyz")
    expect(message).to_be_visible()
    assert message.bounding_box()["height"] < 250


def test_embedded_training_lesson_replays_recording_and_stays_in_its_frame(driver, open_course_page):
    driver.load_page("lessons/training#4")
    expect(driver.page.get_by_role("button", name="Train it now")).to_be_visible()
    embedded = open_course_page(get_embed_code(driver))
    frame, course_page = embedded.page, embedded.page.page
    embedded.wait_until_rendered()
    assert course_page.evaluate("scrollY") == 0
    expect(frame.get_by_role("button", name="Replay the training")).to_be_visible()
    expect(frame.get_by_role("button", name="Train it now")).to_be_hidden()
    embedded.click_control("Next")
    assert frame.locator("#step-list [aria-current]").inner_text() == "5"
    with course_page.context.expect_page():
        frame.get_by_role("link", name="Open in the explorer").click()
    assert "/lessons/training?embed" in frame.url


@pytest.mark.parametrize("path", ["train?embed", encode_fragment(CAT_EXPERIMENT)], ids=["train", "explorer"])
def test_browser_refuses_to_frame_page_that_modifies_server(url, open_course_page, path):
    frame = open_course_page(f'<iframe src="{url}/{path}"></iframe>').page
    assert frame.evaluate("location.protocol") == "chrome-error:"
