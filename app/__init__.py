"""The API, the web server, the command line and the notebook widget. All mathematics is in `streamglass.model`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamglass.model import OtherText, Run
    from streamglass.model.analysis import Question

    from .notebook.widget import RunWidget

__all__ = ["show_run"]


def show_run(
    run: Run,
    view: str | None = None,
    *,
    station: str | None = None,
    head: int | None = None,
    position: int | None = None,
    question: Question | None = None,
    source: OtherText | None = None,
    height: int | None = None,
) -> RunWidget:
    """Display the live explorer on `run` in the current notebook cell, or only `view`, such as `"heads"`.

    `station`, `head` and `position` are selected at the start. `question` is the metric of the analyses, and `source`
    the second text of the view `"patch"`. `height` is in CSS pixels. This requires the extra `notebook`.
    """
    if missing_names := [name for name in ("anywidget", "PIL") if not find_spec(name)]:
        raise ModuleNotFoundError(
            "show_run requires the extra “notebook”. Install it in this kernel's environment, from a checkout at PATH "
            'or from the repository at URL: pip install "PATH[notebook]", or pip install '
            '"streamglass[notebook] @ git+URL"',
            name=missing_names[0],
        )
    from .notebook.scene import build_selection, list_source_uploads
    from .notebook.widget import RunWidget

    selection = build_selection(run, station, head, position, question, source)
    widget = RunWidget(run, view, selection, height, list_source_uploads(run, source))
    widget.display_outputs()
    return widget
