"""The anywidget that `show_run` displays. static/pages/explorer/notebook-widget.js is its other half.

A message from a view has its `client` id and a `kind`:

    file        `name` is "page", "bundle" or a static file. The reply's buffer is the gzipped text
    api         `message` is for a `MessageDispatcher`, and any reply has its `reply`
    disconnect  the view's document was replaced or removed, so its jobs are closed
    snapshot    `images` describes the buffers, which are PNG files of the visible views
"""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import anywidget
import traitlets
from IPython.core.getipython import get_ipython

from streamglass.model import Run
from streamglass.model.media.files import Media

from ..core.packages import STATIC_DIRECTORY
from . import files
from .backend import WidgetBackend
from .picture import draw_run, format_snapshot
from .scene import check_view_id

EXPLORER_HEIGHT, VIEW_HEIGHT, MIN_HEIGHT = 640, 520, 200  # in CSS pixels
NO_KERNEL_TEXT = "Run this cell in Jupyter to explore the run live."
# In a reopened notebook, JupyterLab renders a widget that has no kernel as a bare line of error text. This hides it.
MISSING_MODEL_SELECTOR = ".jp-OutputArea-child:has(.streamglass-picture) + * > .jupyter-widgets:not(:has(*))"
MISSING_MODEL_STYLE = f"<style>{MISSING_MODEL_SELECTOR} {{ display: none }}</style>"


class RunWidget(anywidget.AnyWidget):
    """It has two outputs: a static picture, which a saved notebook keeps, and the live view, which hides that picture.

    The traits are small, because a notebook may store them. Files and responses are messages, which it does not.
    """

    _esm = (STATIC_DIRECTORY / "pages" / "explorer" / "notebook-widget.js").read_text("utf-8")

    state = traitlets.Dict().tag(sync=True)
    height = traitlets.CInt().tag(sync=True)
    picture_id = traitlets.Unicode().tag(sync=True)
    bundle_hash = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        run: Run,
        view_id: str | None,
        selection: dict[str, Any],
        height: int | None,
        other_uploads: Iterable[Media] = (),
    ) -> None:
        if view_id is not None:
            check_view_id(view_id)
        if height is not None and height < MIN_HEIGHT:
            raise ValueError(f"height must be at least {MIN_HEIGHT} pixels, not {height}.")
        self._view_id, self._picture_html, self._summary_text = view_id, draw_run(run), repr(run)
        self._shell, self._display_execution_count = get_ipython(), 0
        self._cell_id = getattr(self._shell, "parent_header", {}).get("metadata", {}).get("cellId")
        self._backend: WidgetBackend | None = WidgetBackend(run, other_uploads)
        super().__init__(
            state={"experiment": self._backend.experiment_json, "selection": selection},
            height=height or (VIEW_HEIGHT if view_id else EXPLORER_HEIGHT),
            picture_id=secrets.token_hex(8),
            bundle_hash=files.get_assets().content_hash,
        )
        self.on_msg(self._handle_view_message)
        if self._shell and self._cell_id:
            self._shell.events.register("pre_run_cell", self._close_if_cell_reruns)

    def __repr__(self) -> str:
        return NO_KERNEL_TEXT

    def close(self) -> None:
        """Release the run, its model and its cache. The static picture remains."""
        if backend := getattr(self, "_backend", None):
            self._backend = None
            backend.close()
            if self._shell and self._cell_id:
                with suppress(ValueError):
                    self._shell.events.unregister("pre_run_cell", self._close_if_cell_reruns)
        super().close()

    def display_outputs(self) -> None:
        if self._shell is None:
            print(self._summary_text)
            return
        self._display_execution_count = self._shell.execution_count
        self._publish_picture(is_update=False)
        if self._backend and (bundle := self._repr_mimebundle_()):
            self._shell.display_pub.publish(*bundle)

    def _ipython_display_(self) -> None:
        """As the value of the cell that called `show_run`, the widget is already displayed."""
        if self._shell and self._shell.execution_count != self._display_execution_count:
            self.display_outputs()

    def _close_if_cell_reruns(self, info: Any) -> None:
        """ipywidgets retains every open widget, so each execution of a cell would otherwise leak a run."""
        if info.cell_id == self._cell_id:
            self.close()

    def _publish_picture(self, *, is_update: bool) -> None:
        class_names = f"streamglass-picture streamglass-{self.picture_id}"
        html = f'<div class="{class_names}">{MISSING_MODEL_STYLE}{self._picture_html}</div>'
        if self._shell:
            data = {"text/html": html, "text/plain": self._summary_text}
            self._shell.display_pub.publish(data, transient={"display_id": self.picture_id}, update=is_update)

    def _handle_view_message(self, _widget: object, content: dict[str, Any], buffers: list[memoryview]) -> None:
        if (backend := self._backend) is None:
            return
        match content:
            case {"kind": "api", "client": client, "message": message}:
                if reply := backend.handle_message(client, message):
                    self.send({"kind": "api", "client": client, "reply": reply})
            case {"kind": "disconnect", "client": client}:
                backend.close_client(client)
            case {"kind": "file", "client": client, "name": name}:
                buffer = files.get_compressed_file(name, self._view_id, content.get("languages", ""))
                self.send({"kind": "file", "client": client, "name": name}, [buffer])
            case {"kind": "snapshot", "images": images}:
                pairs = zip(images, buffers, strict=True)
                html = format_snapshot((image["description"], image["width"], bytes(png)) for image, png in pairs)
                if html != self._picture_html:  # an update marks the notebook as modified
                    self._picture_html = html
                    self._publish_picture(is_update=True)
