"""Launches an unpatched Firefox over WebDriver BiDi, and replaces the Playwright features that are missing there."""

import shutil
import tempfile
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from tests.app.helpers import wait_until

REQUIRES_DOUBLE_CLICK = pytest.mark.chromium_only(reason="Over BiDi, Playwright's dblclick sends two single clicks.")
REQUIRES_REQUEST_BODY = pytest.mark.chromium_only(reason="Over BiDi, Playwright reports no request body.")
HIDE_SCROLLBAR_SCRIPT = """const sheet = new CSSStyleSheet();
sheet.replaceSync("html { scrollbar-width: none; }");
document.adoptedStyleSheets.push(sheet);"""


def find_firefox():
    return shutil.which("firefox-esr") or shutil.which("firefox")


def launch_firefox(playwright, download_directory):
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=find_firefox(), downloads_path=download_directory
    )


def adapt_page(page, download_directory, *, is_mobile):
    """Give `page` the behavior that tests rely on in Chromium."""
    page.expect_download = partial(expect_download, page, download_directory)
    if is_mobile:  # A phone's scrollbar takes no width, but Firefox ignores `is_mobile`.
        page.add_init_script(HIDE_SCROLLBAR_SCRIPT)


@contextmanager
def expect_download(page, download_directory):
    """Replace `Page.expect_download`, by waiting for the file itself.

    Firefox ESR 153 reports the download of an `<a download>` with no id, and Playwright discards that event.
    """
    event = SimpleNamespace()
    yield event

    def is_complete():
        page.wait_for_timeout(10)  # lets Playwright call route handlers
        # An unfinished download is a `.part` file beside an empty file that has its final name.
        paths = list(download_directory.iterdir())
        return len(paths) == 1 and paths[0].suffix != ".part" and paths[0].stat().st_size > 0

    wait_until(is_complete)
    path = next(download_directory.iterdir()).move_into(tempfile.mkdtemp(dir=download_directory.parent))
    event.value = SimpleNamespace(suggested_filename=path.name, path=lambda: path, save_as=path.copy)
