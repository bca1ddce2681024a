"""The page in Chromium: its transfer size, and its latency from click to render on the built-in models and GPT-2."""

import statistics
from collections.abc import Callable

from playwright.sync_api import Locator, sync_playwright

from streamglass.app.http.assets import AssetIndex, compress_file
from streamglass.model import load
from tests.browser.driver import PageDriver, launch_browser

from .client import run_server
from .reporting import format_milliseconds, print_table
from .workloads import BUILTIN_MODEL_IDS, generate_interactive_texts

TRIAL_COUNT = 5
THINK_TIME_MILLISECONDS, KEYSTROKE_DELAY_MILLISECONDS = 1000, 150
# Records, in milliseconds, the time of the last click and of the frame after the last render. It does not poll, and
# `timings.rendered` resolves once nothing is busy after a click, so the measurement adds no work to what it measures.
INSTRUMENTATION_SCRIPT = """
const { promise, resolve } = Promise.withResolvers();
const timings = (window.timings = { rendered: promise });
addEventListener("pointerup", (event) => (timings.clickTime = event.timeStamp), true);
new MutationObserver(() =>
    requestAnimationFrame(() => {
        timings.renderTime = performance.now();
        if (timings.clickTime && !document.querySelector("[aria-busy=true]")) resolve();
    }),
).observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
"""
RECORD_FRAMES_SCRIPT = """() => {
    let previousFrameTime;
    timings.maxFrameInterval = 0;
    requestAnimationFrame(function recordFrame(frameTime) {
        timings.maxFrameInterval = Math.max(timings.maxFrameInterval, frameTime - (previousFrameTime ?? frameTime));
        previousFrameTime = frameTime;
        requestAnimationFrame(recordFrame);
    });
}"""
TRANSFER_SIZE_SCRIPT = """() => performance.getEntries()
    .filter((entry) => entry.transferSize && !entry.name.includes("plotly"))
    .reduce((sum, entry) => sum + entry.transferSize, 0)"""


def main() -> None:
    with run_server() as (_, url), sync_playwright() as playwright:
        driver = PageDriver(launch_browser(playwright).new_page(viewport={"width": 1280, "height": 720}), url)
        driver.page.add_init_script(INSTRUMENTATION_SCRIPT)
        driver.open_scene()
        static_bytes = sum(len(compress_file(path, 0)) for path in AssetIndex().paths.values())
        byte_counts = {
            "before the first render": driver.page.evaluate(TRANSFER_SIZE_SCRIPT),
            "all static files, gzipped": static_bytes,
        }
        print_table(["transfer size", ""], ([label, f"{size / 1000:,.0f} KB"] for label, size in byte_counts.items()))
        print()
        header = [
            "model",
            "open a block",
            "pick a cell",
            "ablate a head",
            "toggle a mask",
            "longest frame while typing",
        ]
        print_table(header, (measure_interactions(driver, model_id) for model_id in (*BUILTIN_MODEL_IDS, "gpt2")))


def locate_center(control: Locator) -> tuple[float, float]:
    box = control.bounding_box()
    assert box, f"{control} is not visible"
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def measure_interactions(driver: PageDriver, model_id: str) -> list[str]:
    model, page = load(model_id), driver.page
    texts = generate_interactive_texts(model)
    sublayer_name = f"{model.config.stacks[0]}.0.self_attn"

    def measure_click_latency(locate_point: Callable[[], tuple[float, float]], **selection: object) -> float:
        latencies = []
        for _ in range(TRIAL_COUNT):
            driver.open_scene({"model": model_id, "text": next(texts)}, **selection)
            point = locate_point()
            page.wait_for_timeout(THINK_TIME_MILLISECONDS)
            page.mouse.click(*point)
            page.evaluate("timings.rendered")
            driver.wait_until_rendered()
            latencies.append(page.evaluate("timings.renderTime - timings.clickTime") / 1000)
        return statistics.median(latencies)

    def measure_longest_typing_frame() -> float:
        page.locator("#text").clear()
        page.evaluate(RECORD_FRAMES_SCRIPT)
        page.locator("#text").press_sequentially(next(texts), delay=KEYSTROKE_DELAY_MILLISECONDS)
        driver.wait_until_rendered()
        return page.evaluate("timings.maxFrameInterval") / 1000

    durations = [
        measure_click_latency(lambda: driver.locate_target("residual-stream", f"{sublayer_name}@3")),
        measure_click_latency(
            lambda: driver.locate_target("inspector", f"{sublayer_name}.write", 3, 20), station=sublayer_name
        ),
        measure_click_latency(
            lambda: locate_center(page.get_by_role("button", name="Switch off", exact=True)),
            station=sublayer_name,
            head=0,
        ),
        measure_click_latency(lambda: locate_center(page.locator("#residual-stream").get_by_role("switch").first)),
        measure_longest_typing_frame(),
    ]
    return [f"`{model_id}`", *map(format_milliseconds, durations)]
