"""The validation of `show_run`'s arguments, and their conversion to the page's selection fields."""

import operator
import re
from typing import Any

from streamglass.model import OtherText, Run
from streamglass.model.analysis import Question
from streamglass.model.errors import check_index
from streamglass.model.experiments.outputs import label_output
from streamglass.model.media.files import Media
from streamglass.model.transformer.names import get_stack

from ..core.packages import STATIC_DIRECTORY

VIEW_ID_PATTERN = re.compile(r'\bid: "(\w+)"')
LESSON_ONLY_VIEW_IDS = ("tool", "training")


def check_view_id(view_id: str) -> None:
    registry_source = (STATIC_DIRECTORY / "views" / "registry.js").read_text("utf-8")
    view_ids = [
        other_id for other_id in VIEW_ID_PATTERN.findall(registry_source) if other_id not in LESSON_ONLY_VIEW_IDS
    ]
    if view_id not in view_ids:
        raise ValueError(f"There is no view {view_id!r}. Choose one of: {', '.join(view_ids)}.")


def build_selection(
    run: Run,
    station: str | None,
    head: int | None,
    position: int | None,
    question: Question | None,
    source: OtherText | None,
) -> dict[str, Any]:
    """Raise for what `run` lacks, which the page would ignore. An index may be a NumPy integer."""
    if not isinstance(run, Run):
        raise TypeError(f"run must be a Run, as from model.run(text), not {type(run).__name__}.")
    selection: dict[str, Any] = {}
    if station is not None:
        selection["station"] = station if station in run.config.stages else run.config.get_sublayer(station).name
    if head is not None:
        if station is None:
            raise ValueError("head requires station, the name of an attention sublayer.")
        run.config.get_attention_sublayer(station)
        check_index("head", head, run.config.heads)
        selection["head"] = operator.index(head)
    stack = get_stack(station) if station else run.output_stack
    if question is not None:
        question.check_indices(run)
        if (stack, question.position if position is None else position) != (run.output_stack, question.position):
            raise ValueError(
                f"question is at position {question.position} of the {run.output_stack}, "
                "so position and station must not select another token."
            )
        position = question.position
        selection["token"] = label_output(run.model, int(question.token))
        selection["versus"] = None if question.versus is None else label_output(run.model, int(question.versus))
    if position is not None:
        run.check_position(position, stack)
        selection["position"] = operator.index(position)
    if source is not None:
        selection["other"] = OtherText.model_validate(source).model_dump(mode="json", exclude_none=True)
    return selection


def list_source_uploads(run: Run, source: OtherText | None) -> list[Media]:
    """Return the file of `source`, if it has one that is not a sample."""
    return run.experiment.build_source_experiment(OtherText.model_validate(source)).list_uploads() if source else []
