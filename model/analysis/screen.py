"""Everything that the first screen shows of a run, with one product with the unembedding."""

from typing import NamedTuple, TypedDict

from ..runs.predictions import PredictionComparison, compare_predictions, find_prediction_position
from ..runs.run import Run
from ..transformer.stages import Stack
from .attention_inspection import AttentionRow, get_attention_row
from .logit_lens import LensRow, decode_lens_row
from .overview import RunOverview, build_overview
from .stream_images import StreamImages, render_stream_images


class Selection(NamedTuple):
    """The page sends it before it knows the tokens, so an item that the run lacks counts as unselected."""

    stack: Stack | None = None
    stage_name: str | None = None  # its stack overrides `stack`
    position: int | None = None
    shows_difference: bool = False


class ScreenDetails(TypedDict):
    position: int  # the selected or default position in the selected stack, which `attention` uses
    output_position: int  # the same in the last stack, among the rows of the logits. `next` and `lens` use it
    next: PredictionComparison
    lens: LensRow
    streams: StreamImages
    attention: AttentionRow | None


def build_screen(run: Run, baseline: Run, selection: Selection) -> tuple[RunOverview, ScreenDetails]:
    config = run.config
    stage = config.stages.get(selection.stage_name or "")
    sublayer = config.sublayers.get(selection.stage_name or "")
    stack = stage.stack if stage else selection.stack if selection.stack in config.stacks else run.output_stack
    position = _resolve_position(baseline, stack, selection.position)
    has_logits = stack == run.output_stack and (not config.output_head or position < run.output_row_count)
    output_position = position if has_logits else _resolve_position(baseline, run.output_stack, None)

    open_block = (sublayer.stack, sublayer.block) if sublayer else None
    lens_names = [
        item.name
        for item in config.list_sublayers(run.output_stack)
        if item.kind == "ffn" or (item.stack, item.block) == open_block
    ]
    lens, predictions = _decode_outputs(run, baseline, output_position, lens_names)
    details: ScreenDetails = {
        "position": position,
        "output_position": output_position,
        "next": predictions,
        "lens": lens,
        "streams": render_stream_images(
            run, baseline if selection.shows_difference and run.has_interventions else None
        ),
        "attention": get_attention_row(run, sublayer.name, position) if sublayer and sublayer.is_attention else None,
    }
    return build_overview(run, baseline), details


def _decode_outputs(run: Run, baseline: Run, position: int, names: list[str]) -> tuple[LensRow, PredictionComparison]:
    """Return the lens after the stages `names`, and the predictions. Without an output head, both are empty."""
    if run.config.output_head is None:
        return {"guesses": []}, {"next": [], "before": None, "truth": None}
    # The runs cache these logits, so the predictions need no product of their own.
    outputs = [(run, find_prediction_position(baseline)), (baseline, position), (run, position)]
    lens = decode_lens_row(run, position, names, [(item, row) for item, row in outputs if row is not None])
    return lens, compare_predictions(run, baseline, position)


def _resolve_position(run: Run, stack: Stack, position: int | None) -> int:
    """Return `position` if `stack` has it, else the predicting position, else the last token or first part."""
    token_count = run.token_counts[stack]
    if position is not None and 0 <= position < token_count:
        return position
    prediction_position = find_prediction_position(run) if stack == run.output_stack else None
    if prediction_position is not None:
        return prediction_position
    return 0 if stack in run.layouts else token_count - 1
