"""Shared server and browser fixtures. A console error or a request to another host fails the test."""

import re
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import PageDriver, launch_browser
from tests.browser.firefox import adapt_page, find_firefox, launch_firefox
from tests.browser.shared_page import SharedPage
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.servers import run_server_thread

TIMEOUT_MS = 20_000
# The tests that `--firefox` selects, relative to this directory.
FIREFOX_PATHS = ("pages", "views", "state", "export", "test_compatibility.py", "api/test_lazy_import.py")
SHARED_CONTEXT_OPTIONS = {"locale": "en"}
# A page can emulate these by itself, so they need no new context with an empty cache.
MEDIA_OPTION_NAMES = ("color_scheme", "reduced_motion")


def pytest_addoption(parser):
    parser.addoption("--firefox", action="store_true", help="run the main browser tests in the Firefox on PATH")


def pytest_configure(config):
    if config.getoption("firefox") and not find_firefox():
        raise pytest.UsageError("--firefox needs firefox-esr or firefox on PATH. On Debian: apt install firefox-esr")


def pytest_collection_modifyitems(config, items):
    """With `--firefox`, select the tests in `FIREFOX_PATHS`, and print the reason of each that is `chromium_only`."""
    if not config.getoption("firefox"):
        return
    selected_items = []
    for item in items:
        if not any(item.path.is_relative_to(Path(__file__).parent / path) for path in FIREFOX_PATHS):
            continue
        if marker := item.get_closest_marker("chromium_only"):
            config.get_terminal_writer().line(f"\nDeselected {item.nodeid}: {marker.kwargs['reason']}")
        else:
            selected_items.append(item)
    config.hook.pytest_deselected(items=[item for item in items if item not in selected_items])
    items[:] = selected_items


@pytest.fixture(scope="package")
def download_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="package")
def browser(pytestconfig, download_directory):
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield (
            launch_firefox(playwright, download_directory)
            if pytestconfig.getoption("firefox")
            else launch_browser(playwright)
        )


@pytest.fixture(scope="package")
def url(tmp_path_factory):
    """Yield a server with the default models, tiny random models named by model type, and one invalid checkpoint."""
    models_directory = tmp_path_factory.mktemp("models")
    for model_type in ("bert", "t5", "llama", "gpt_neox", "qwen3"):
        save_random_checkpoint(model_type, models_directory / model_type)
    (models_directory / "broken").mkdir()
    (models_directory / "broken" / "config.json").write_text('{"model_type": "mamba"}')
    with run_server_thread(models=models_directory, default_model="lesson") as base_url:
        yield base_url


@pytest.fixture(scope="package")
def shared_page(browser):
    return SharedPage(browser.new_context(**SHARED_CONTEXT_OPTIONS))


@pytest.fixture
def server_stack():
    """Yield an ExitStack for a test's own servers. They stop after its pages close, so no request is refused."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def create_driver(browser, shared_page, download_directory, server_stack):
    """Yield a PageDriver factory. Add a status code or `net::` to `expected_failures` to allow that network error."""
    drivers, errors = [], []

    def create_page_driver(base_url, width=1280, height=720, *, is_isolated=False, **options):
        """Pass `is_isolated` if the test needs an empty cache, or changes the clock of the browser context."""
        media_options = {name: options.pop(name) for name in MEDIA_OPTION_NAMES if name in options}
        if not (is_isolated or drivers) and options in ({}, SHARED_CONTEXT_OPTIONS):
            page = shared_page.acquire_page()
            page_stack.callback(shared_page.release_page, base_url)
        else:
            page = page_stack.enter_context(browser.new_page(**options))
        driver = PageDriver(page, base_url)
        if media_options:
            page.emulate_media(**media_options)
        page.set_viewport_size({"width": width, "height": height})
        page.set_default_timeout(TIMEOUT_MS)
        if browser.browser_type.name == "firefox":
            adapt_page(page, download_directory, is_mobile=options.get("is_mobile", False))

        def handle_console_message(message):
            is_expected = any(
                re.match(f"Failed to load resource: .*{pattern}", message.text) for pattern in driver.expected_failures
            )
            if message.type == "error" and not is_expected:
                errors.append(message.text)

        def handle_request(request):
            if urlsplit(request.url).netloc not in ("", urlsplit(base_url).netloc):
                errors.append(f"request to {request.url}")

        page.on("console", handle_console_message)
        page.on("request", handle_request)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("dialog", lambda dialog: (errors.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        drivers.append(driver)
        return driver

    with ExitStack() as page_stack:
        yield create_page_driver
    assert errors == []


@pytest.fixture
def driver(create_driver, url):
    return create_driver(url)
