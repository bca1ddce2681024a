"""A static site behind `python -m http.server`, in Chromium. Each visit starts with an empty cache."""

import gzip
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from streamglass.app.site.builder import build_site
from tests.browser.driver import PageDriver, launch_browser
from tests.support.static_sites import serve_directory, wait_until_live, wait_until_stored

from .page import INSTRUMENTATION_SCRIPT, THINK_TIME_MILLISECONDS, locate_center
from .reporting import format_milliseconds, print_table

VISIT_COUNT = 3
SUBLAYER_NAME = "decoder.1.self_attn"
MAX_COMPRESSED_MEGABYTES = 20
MAX_SECONDS = {
    "first picture": 1.5,
    "live": 10,
    "click: open a block": 0.15,
    "click: ablate a head": 0.15,
    "click: toggle a mask": 0.15,
}
# Records the frame after both views are drawn, and the worker's first response, in milliseconds since navigation.
STARTUP_SCRIPT = """
window.firstPicture = new Promise((resolve) => {
    const isDrawn = (id) => document.querySelector(`#${id}:not([hidden], [aria-busy=true]) sg-figure`);
    const observer = new MutationObserver(() => {
        if (!isDrawn("residual-stream") || !isDrawn("output")) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true });
});
window.firstResponse = firstPicture
    .then(() => streamglass.request("api/run", { model: "tiny-gpt", text: "The dog eats" }))
    .then(() => performance.now());
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        build_site(Path(directory, "site"), report=lambda message: None)
        megabytes = sum(map(measure_compressed_size, filter(Path.is_file, Path(directory).rglob("*")))) / 1e6
        with serve_directory(directory) as url, sync_playwright() as playwright:
            browser = launch_browser(playwright)
            visits = [measure_visit(browser, f"{url}/site") for _ in range(VISIT_COUNT)]
    medians = [statistics.median(durations) for durations in zip(*visits, strict=True)]
    rows = [
        [label, format_milliseconds(seconds), format_milliseconds(goal), format_verdict(seconds, goal)]
        for (label, goal), seconds in zip(MAX_SECONDS.items(), medians, strict=True)
    ]
    size_goal = MAX_COMPRESSED_MEGABYTES
    rows.append(["all files, gzipped", f"{megabytes:.1f} MB", f"{size_goal} MB", format_verdict(megabytes, size_goal)])
    print_table(["", "measured", "goal", ""], rows)


def format_verdict(measured: float, goal: float) -> str:
    return "met" if measured <= goal else "missed"


def measure_compressed_size(path: Path) -> int:
    return min(path.stat().st_size, len(gzip.compress(path.read_bytes(), compresslevel=6)))


def measure_visit(browser: Browser, url: str) -> list[float]:
    """Return the seconds of each key of `MAX_SECONDS`. Every click is the first of its kind in the visit."""
    with browser.new_context(viewport={"width": 1280, "height": 720}, locale="en") as context:
        driver = PageDriver(page := context.new_page(), url)
        page.add_init_script(INSTRUMENTATION_SCRIPT + STARTUP_SCRIPT)
        page.goto(f"{url}/")
        milliseconds = page.evaluate("Promise.all([firstPicture, firstResponse])")
        wait_until_live(page)
        wait_until_stored(page)

        def measure_click(point: tuple[float, float]) -> None:
            page.wait_for_timeout(THINK_TIME_MILLISECONDS)
            page.mouse.click(*point)
            page.wait_for_timeout(THINK_TIME_MILLISECONDS / 2)  # polling would compete with the worker
            driver.wait_until_rendered()
            milliseconds.append(page.evaluate("timings.renderTime - timings.clickTime"))

        measure_click(driver.locate_target("residual-stream", f"{SUBLAYER_NAME}@3"))
        driver.navigate_to_scene({"model": "tiny-gpt", "text": "The cat sleeps on the"}, station=SUBLAYER_NAME, head=0)
        measure_click(locate_center(page.get_by_role("button", name="Switch off", exact=True)))
        measure_click(locate_center(page.locator("#residual-stream").get_by_role("switch").first))
        return [duration / 1000 for duration in milliseconds]
