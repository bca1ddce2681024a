"""Generate the README's screenshot: `python -m tests.browser.screenshot`."""

from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.driver import CAT_EXPERIMENT, PageDriver, launch_browser
from tests.support.servers import run_server_thread

OUTPUT_PATH = Path(__file__).parents[2] / "docs" / "explorer.png"


def main() -> None:
    with run_server_thread() as url, sync_playwright() as playwright:
        driver = PageDriver(launch_browser(playwright).new_page(viewport={"width": 1440, "height": 860}), url)
        driver.page.context.add_cookies([{"name": "streamglass_tour", "value": "seen", "url": url}])
        score_cell = {"name": "decoder.1.self_attn.scores", "index": [3, 4, 1]}
        driver.open_scene(CAT_EXPERIMENT, station="decoder.1.self_attn", head=3, cell=score_cell)
        driver.page.screenshot(path=OUTPUT_PATH)


if __name__ == "__main__":
    main()
