"""The notebook widget in JupyterLab: from running a cell to its pictures, and from a click to the next frame."""

import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.driver import IOI_EXPERIMENT, launch_browser
from tests.browser.notebook_driver import NotebookDriver
from tests.support.jupyter import run_jupyterlab

from .reporting import format_milliseconds, print_table

# By row label. The first `show_run` of a kernel imports the widget and sends the page's files.
MODEL_IDS = {"`tiny-gpt`, first in the kernel": "tiny-gpt", "`tiny-gpt`": "tiny-gpt", "`gpt2`": "gpt2"}
HEAD_COUNT = 4
TIME_CELL_SCRIPT = """async (cell) => {
    const startTime = performance.now();
    const waitUntil = async (predicate) => {
        while (!predicate(cell.querySelector(".streamglass-picture"))) await new Promise(requestAnimationFrame);
        return (performance.now() - startTime) / 1000;
    };
    jupyterapp.commands.execute("notebook:run-cell");
    return [await waitUntil(Boolean), await waitUntil((picture) => !picture.checkVisibility())];
}"""
TIME_CLICK_SCRIPT = """async (button) => {
    const startTime = performance.now();
    button.click();
    do await new Promise(requestAnimationFrame);
    while (document.querySelector("[aria-busy=true]"));
    return (performance.now() - startTime) / 1000;
}"""


def main() -> None:
    setup_source = (
        "from streamglass.app import show_run\nfrom streamglass.model import load\n"
        f"runs = {{name: load(name).run({IOI_EXPERIMENT['text']!r}) for name in {set(MODEL_IDS.values())}}}"
    )
    sources = [f"show_run(runs[{name!r}], station='decoder.0.self_attn', head=0)" for name in MODEL_IDS.values()]
    with (
        tempfile.TemporaryDirectory() as directory,
        run_jupyterlab(Path(directory)) as (url, token),
        sync_playwright() as playwright,
    ):
        page = launch_browser(playwright).new_page(viewport={"width": 1280, "height": 900})
        notebook = NotebookDriver(page, url, token, Path(directory, "notebooks", "benchmark.ipynb"))
        notebook.create_notebook([setup_source, *sources])
        notebook.run_cell(0)
        rows = ([label, *measure_cell(notebook, index)] for index, label in enumerate(MODEL_IDS, 1))
        print_table(["model", "static picture", "live picture", "ablate a head"], rows)


def measure_cell(notebook: NotebookDriver, index: int) -> list[str]:
    notebook.select_cell(index)
    durations = notebook.get_cell(index).evaluate(TIME_CELL_SCRIPT)
    widget, latencies = notebook.get_widget(index), []
    for head in range(HEAD_COUNT):
        select_head = (
            "async (head) => (await import('streamglass:pages/explorer/main.js')).scene.updateSelection({head})"
        )
        widget.page.evaluate(select_head, head)
        widget.wait_until_rendered()
        latencies.append(widget.page.get_by_role("button", name="Switch off", exact=True).evaluate(TIME_CLICK_SCRIPT))
    notebook.execute_command("notebook:clear-cell-output")  # so that its snapshot does not delay the next cell
    return list(map(format_milliseconds, [*durations, statistics.median(latencies)]))
