"""The widget in a real JupyterLab. Starting it is slow, so the tests share one notebook, with a cell for each."""

import shutil
from urllib.parse import urlsplit

import nbformat
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from streamglass.model import load
from tests.browser.notebook_driver import CELL_SELECTOR, NotebookDriver
from tests.support.jupyter import run_jupyterlab

TIMEOUT_MS = 60_000
TEXT, HOOK_NAME = "The cat sleeps on the", "decoder.1.self_attn.z"
HOSTILE_TEXT = "</script><img src=x onerror=alert(1)> $x$"
CELL_SOURCES = [
    """
import gc, threading, weakref
from streamglass.app import show_run
from streamglass.model import analysis, load
model, references, sweep_gate = load("tiny-gpt"), [], threading.Event()
def sweep_until_gate(*arguments, sweep_heads=analysis.sweep_heads):
    job = sweep_heads(*arguments)
    yield next(filter(None, job))
    while not sweep_gate.wait(0.05):
        yield None
    return (yield from job)
analysis.sweep_heads = sweep_until_gate
""",
    f"show_run(model.run({TEXT!r}, taps={{{HOOK_NAME!r}: lambda z: z / 2}}))",
    f"show_run(model.run({HOSTILE_TEXT!r}), 'journey');",
    "run = load('lesson').run('la casa')\nreferences.append(weakref.ref(run.model))\nshow_run(run, 'output');",
]


@pytest.fixture(scope="module")
def notebook(browser, tmp_path_factory):
    """An error in a widget's module, a dialog or a request to another host fails the tests."""
    directory, errors = tmp_path_factory.mktemp("jupyter"), []
    with run_jupyterlab(directory) as (url, token), browser.new_page(viewport={"width": 1280, "height": 900}) as page:

        def handle_request(request):
            if urlsplit(request.url).netloc not in ("", urlsplit(url).netloc):
                errors.append(request.url)

        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: "blob:" in error.stack and errors.append(error.stack))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("request", handle_request)
        driver = NotebookDriver(page, url, token, directory / "notebooks" / "test.ipynb")
        driver.create_notebook(CELL_SOURCES)
        driver.run_cell(0)
        yield driver
    assert errors == []


def assert_top_probability(widget, text, **fields):
    run = load("tiny-gpt").run(text, taps={HOOK_NAME: lambda z: z / 2}, **fields)
    _, probability, baseline_probability, _ = widget.get_table("output")["rows"][0]
    token_id = run["probs"][-1].argmax()
    expected = [run["probs"][-1, token_id], run.model.run(text)["probs"][-1, token_id]]
    assert [probability, baseline_probability] == pytest.approx(expected, abs=1e-4)


def test_hooks_stay_applied_while_the_user_types_and_ablates(notebook):
    notebook.run_cell(1)
    widget = notebook.get_widget(1)
    assert widget.get_chip_labels() == [f"hook on {HOOK_NAME}"]
    assert_top_probability(widget, TEXT)

    widget.page.locator("#text").select_text()
    notebook.page.keyboard.type("The dog sleeps in a")
    widget.wait_until_rendered()
    assert_top_probability(widget, "The dog sleeps in a")
    widget.click_target("residual-stream", "decoder.2.self_attn@4")
    notebook.page.keyboard.type("aadd")  # JupyterLab's shortcuts that add and delete cells
    expect(notebook.page.locator(CELL_SELECTOR)).to_have_count(len(CELL_SOURCES))
    widget.click_control("1", within="#inspector .head-selector")
    widget.click_control("Switch off", within="#inspector")
    assert_top_probability(widget, "The dog sleeps in a", ablations=[{"station": "decoder.2.self_attn", "head": 1}])

    notebook.select_cell(1)
    for command in ("notebook:move-cell-down", "notebook:move-cell-up"):
        notebook.execute_command(command)
    widget = notebook.get_widget(1)
    assert widget.get_chip_labels() == [f"hook on {HOOK_NAME}", "head 2.1 off"]
    widget.click_control("Back to the cell's run")
    assert_top_probability(widget, TEXT)


def test_job_streams_and_cancels(notebook):
    notebook.run_cell(1)
    widget = notebook.get_widget(1)
    widget.page.get_by_role("button", name="Tools").click()
    widget.page.get_by_text("Try every head").click()
    widget.page.wait_for_function("document.querySelector('#tool progress')?.value > 0")
    count_open_jobs = "sum(type(item).__name__ == 'JobStream' and not item.is_closed for item in gc.get_objects())"
    assert notebook.evaluate_python(count_open_jobs) == "1"
    widget.click_control("Cancel")
    widget.page.evaluate("streamglass.request('api/server')")  # the kernel answers this after the cancellation
    assert notebook.evaluate_python(count_open_jobs) == "0"
    notebook.evaluate_python("sweep_gate.set()")
    widget.click_control("Start again")
    expect(widget.page.locator("#tool :is(progress, [role=alert])")).to_have_count(0)
    assert [None in row for row in widget.get_table("tool")["rows"]] == [False] * 12


def test_single_view_loads_plotly_and_follows_the_theme(notebook):
    notebook.run_cell(2)
    widget = notebook.get_widget(2)
    expect(widget.page.locator("#text")).to_have_value(HOSTILE_TEXT)
    expect(widget.page.locator("sg-plot .main-svg").first).to_be_visible()
    for theme, media in [("Dark", "all"), ("Light", "not all")]:
        notebook.execute_command("apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(widget.page.locator("#dark-theme")).to_have_attribute("media", media)


def test_running_a_cell_again_releases_its_model(notebook):
    for _ in range(2):
        notebook.run_cell(3)
        assert notebook.get_widget(3).get_table("single-view")["rows"][0][0] == "the"
    assert (
        notebook.evaluate_python("gc.collect() * 0 or [bool(reference()) for reference in references]")
        == "[False, True]"
    )


def test_saved_notebook_keeps_the_picture(notebook):
    notebook.run_cell(1)
    notebook.get_widget(1).fill_text("The dog sleeps on the")
    notebook.wait_for_snapshot(1, "The dog sleeps on the")
    notebook.execute_command("docmanager:save")
    document = nbformat.read(notebook.path, as_version=4)
    assert len(str(document.cells[1])) < 150_000
    assert 'alt="Residual stream (Streamglass · tiny-gpt · The dog' in HTMLExporter().from_notebook_node(document)[0]

    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(notebook.get_picture(1).locator("img").first).to_be_visible()
    shutil.copy(notebook.path, notebook.path.with_name("trusted.ipynb"))
    document.cells[0].source = ""  # which invalidates the signature
    nbformat.write(document, notebook.path.with_name("untrusted.ipynb"))
    for filename in ("untrusted.ipynb", "trusted.ipynb"):
        notebook.execute_command("docmanager:open", path=filename, kernelPreference={"shouldStart": False})
        expect(notebook.page.locator(".lm-TabBar-tab.jp-mod-current")).to_have_text(filename)
        image = notebook.get_picture(1).locator("img").first
        expect(image).to_be_visible()
        assert image.evaluate("(image) => image.naturalWidth") > 800
        assert "Error" not in notebook.get_cell(1).inner_text()
        assert ("Run this cell" in notebook.get_cell(1).inner_text()) == (filename == "untrusted.ipynb")
