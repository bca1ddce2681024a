"""Drives a notebook in JupyterLab, and the widgets in it."""

import re

import nbformat
from playwright.sync_api import expect

from tests.browser.driver import PageDriver

CELL_SELECTOR = ".jp-Notebook:visible .jp-Cell"


class WidgetDriver(PageDriver):
    """`page` is the widget's frame, which has all of a page's methods that `PageDriver` needs, but no mouse."""

    def click_target(self, view, target, row=0, column=0):
        self.get_figure(view).scroll_into_view_if_needed()
        x, y = self.locate_target(view, target, row, column)
        box = self.page.frame_element().bounding_box()
        self.page.page.mouse.click(box["x"] + x, box["y"] + y)
        self.wait_until_rendered()


class NotebookDriver:
    def __init__(self, page, url, token, path):
        """`path` is the notebook's file, in the server's root directory."""
        self.page, self.url, self.token, self.path = page, url, token, path

    def create_notebook(self, cell_sources):
        """Write the notebook, open it, and wait for its kernel."""
        cells = [nbformat.v4.new_code_cell(source) for source in cell_sources]
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), self.path)
        self.page.goto(f"{self.url}/lab/tree/{self.path.name}?token={self.token}&reset")
        self.page.wait_for_function(
            "() => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.execute_command("application:toggle-left-area")

    def execute_command(self, command, **arguments):
        self.page.evaluate("async (args) => void (await jupyterapp.commands.execute(...args))", [command, arguments])

    def select_cell(self, index):
        self.page.evaluate("(index) => (jupyterapp.shell.currentWidget.content.activeCellIndex = index)", index)
        self.get_cell(index).scroll_into_view_if_needed()

    def run_cell(self, index):
        self.select_cell(index)
        self.execute_command("notebook:run-cell")

    def evaluate_python(self, expression):
        """Return the repr of `expression` in the notebook's kernel."""
        script = """async (value) => {
            const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
            const reply = await kernel.requestExecute({ code: "", silent: true, user_expressions: { value } }).done;
            return reply.content.user_expressions.value;
        }"""
        result = self.page.evaluate(script, expression)
        assert result["status"] == "ok", result
        return result["data"]["text/plain"]

    def get_cell(self, index):
        return self.page.locator(CELL_SELECTOR).nth(index)

    def get_picture(self, index):
        return self.get_cell(index).locator(".streamglass-picture")

    def get_widget(self, index):
        """Wait until the cell's widget has replaced its static picture."""
        self.get_cell(index).scroll_into_view_if_needed()
        frame_element = self.get_cell(index).locator("iframe").element_handle()
        expect(self.get_picture(index)).to_be_hidden()
        widget = WidgetDriver(frame_element.content_frame(), self.url)
        widget.wait_until_rendered()
        return widget

    def wait_for_snapshot(self, index, description):
        image = self.get_picture(index).locator("img").first
        expect(image).to_have_attribute("alt", re.compile(re.escape(description)))
