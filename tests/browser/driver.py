"""Drives a page with real input events, including clicks on the marks of canvas figures."""

import json
import shutil
from typing import Any
from urllib.parse import quote, unquote

from playwright.sync_api import Browser, Locator, Page, Playwright

CHROMIUM_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--use-fake-device-for-media-stream",  # a microphone that beeps
    "--use-fake-ui-for-media-stream",
]
WAIT_UNTIL_IDLE_SCRIPT = """async () => {
    const isIdle = () =>
        document.querySelector("main[aria-busy=false]") && !document.querySelector("[aria-busy=true]");
    for (let frames = 0; frames < 3; frames = isIdle() ? frames + 1 : 0) {
        // While the page is busy, a timer polls at a fraction of the CPU time of an animation frame.
        while (!isIdle()) await new Promise((resolve) => setTimeout(resolve, 8));
        await new Promise(requestAnimationFrame);
    }
    return true;
}"""
GET_TABLE_SCRIPT = """async ({ figure }) => {
    const table = figure.getTable();
    return { columns: table.columns, rows: table.rows ?? (await table.fetchRows(0, table.rowCount)) };
}"""

TRANSLATION_EXPERIMENT = {"model": "lesson", "text": "me gusta la casa roja", "target": "i like the red house"}
CAT_EXPERIMENT = {"model": "tiny-gpt", "text": "The cat sleeps on the"}
IOI_EXPERIMENT = {"model": "gpt2", "text": "When Mary and John went to the store, John gave a drink to"}


def launch_browser(playwright: Playwright) -> Browser:
    """Launch the Chromium on PATH, or else Playwright's bundled build."""
    path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    return playwright.chromium.launch(
        executable_path=path, args=CHROMIUM_ARGUMENTS, ignore_default_args=["--hide-scrollbars"]
    )


def encode_fragment(experiment: dict[str, Any], **selection: Any) -> str:
    return "#v1=" + quote(json.dumps({"experiment": experiment, "selection": selection}))


class PageDriver:
    def __init__(self, page: Page, url: str) -> None:
        self.page = page
        self.url = url
        self.expected_failures: list[str | int] = []

    def open_scene(self, experiment: dict[str, Any] | None = None, **selection: Any) -> None:
        self.load_page(encode_fragment(experiment, **selection) if experiment else "")

    def navigate_to_scene(self, experiment: dict[str, Any], **selection: Any) -> None:
        """Follow a link within the loaded explorer, which is faster than `open_scene`."""
        self.page.evaluate("(fragment) => { location.hash = fragment; }", encode_fragment(experiment, **selection))
        self.wait_until_rendered()

    def load_page(self, path: str) -> None:
        """Load `path` as a new document. Navigating between fragments would not reload the page."""
        if self.page.url != "about:blank":
            self.page.goto("about:blank")
        self.page.goto(f"{self.url}/{path}")
        self.wait_until_rendered()

    def wait_until_rendered(self) -> None:
        """Wait until no element has been aria-busy for three consecutive frames."""
        self.page.wait_for_function(WAIT_UNTIL_IDLE_SCRIPT)

    def click_control(self, name: str, role: Any = "button", within: str = "body") -> None:
        self.page.locator(within).get_by_role(role, name=name, exact=True).click()
        self.wait_until_rendered()

    def click_repeatedly(self, control: Locator, click_count: int, interval_ms: int = 0) -> None:
        """Click `control` with a rising `event.detail`, as a mouse does within the double-click time."""
        control.hover()
        for click_number in range(1, click_count + 1):
            self.page.mouse.down(click_count=click_number)
            self.page.mouse.up(click_count=click_number)
            self.page.wait_for_timeout(interval_ms)
        self.wait_until_rendered()

    def toggle_mask(self, block: str) -> None:
        self.click_control(f"Hide later tokens in {block} (causal mask)", "switch")

    def select_menu_item(self, menu: str, item: str) -> None:
        self.page.get_by_role("button", name=menu).click()
        self.page.locator(":popover-open").get_by_text(item, exact=True).first.click()
        self.wait_until_rendered()

    def fill_text(self, text: str, input_id: str = "text") -> None:
        self.page.locator(f"#{input_id}").fill(text)
        self.wait_until_rendered()

    def get_figure(self, view: str) -> Locator:
        return self.page.locator(f"#{view} sg-figure").first

    def locate_target(self, view: str, target: str, row: int = 0, column: int = 0) -> tuple[float, float]:
        """Scroll `target` into view, and return the client coordinates of its center."""
        rect = self.get_figure(view).evaluate("(figure, args) => figure.locateTarget(...args)", [target, row, column])
        assert rect, f"{view} has no target {target}"
        return rect["x"] + rect["width"] / 2, rect["y"] + rect["height"] / 2

    def click_target(self, view: str, target: str, row: int = 0, column: int = 0) -> None:
        self.page.mouse.click(*self.locate_target(view, target, row, column))
        self.wait_until_rendered()

    def get_table(self, view: str) -> dict[str, Any]:
        """Return the data table of the first figure in `view`."""
        return self.get_figure(view).evaluate(GET_TABLE_SCRIPT)

    def get_drawn_text(self, view: str) -> list[str]:
        """Return the text marks of the first figure in `view`."""
        return self.get_figure(view).evaluate("({drawing}) => drawing.marks.flatMap((mark) => mark.text ?? [])")

    def get_tokens(self) -> list[str]:
        return [row[0] for row in self.get_table("residual-stream")["rows"][:-2]]

    def get_probabilities(self) -> dict[str, float]:
        return {row[0]: row[1] for row in self.get_table("output")["rows"]}

    def get_scene_state(self) -> dict[str, Any]:
        """Return the scene state that the URL fragment encodes."""
        return json.loads(unquote(self.page.evaluate("location.hash").removeprefix("#v1=")))

    def get_chip_labels(self) -> list[str]:
        return self.page.locator("#chips .danger").all_inner_texts()

    def wait_for_tokens(self, count: int) -> None:
        """Wait until the residual stream view has at least `count` token rows."""
        predicate = """(count) =>
            document.querySelector('#residual-stream sg-figure').figure.getTable().rows.length - 2 >= count"""
        self.page.wait_for_function(predicate, arg=count)

    def post_api(self, endpoint: str, **body: Any) -> Any:
        """POST `body` to `endpoint`, bypassing the page. For a job, return its result."""
        response = json.loads(self.page.request.post(f"{self.url}/api/{endpoint}", data=body).text().splitlines()[-1])
        return response.get("result", response)

    def press_keys(self, *names: str) -> None:
        for name in names:
            self.page.keyboard.press(name)
            self.wait_until_rendered()
