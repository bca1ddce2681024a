"""The static output beside a widget, which is what a saved notebook shows. It is HTML that survives sanitizers."""

import base64
import html
import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from streamglass.model import Run
from streamglass.model.kernels.arrays import Array
from streamglass.model.runs.predictions import find_prediction_position
from streamglass.model.summaries.summary import HTML_CONTAINER, build_html_table, escape_html, format_token
from streamglass.model.transformer.stages import Stack

MAX_ROW_COUNT, MAX_COLUMN_COUNT = 16, 7
STRIP_WIDTH, STRIP_HEIGHT = 96, 14  # in pixels
POSITIVE_COLOR, NEGATIVE_COLOR = (208, 56, 72), (40, 124, 200)  # legible on light and dark backgrounds
OPACITY_LEVEL_COUNT = 16  # fewer levels compress better
CAPTION = (
    "The residual stream after each stage. A strip is one token's vector, on its own scale: "
    "red is positive, and blue negative."
)


def draw_run(run: Run) -> str:
    """Return the summary of `run` and its residual stream. This needs no browser, unlike the page's figures."""
    tables = "".join(_draw_stack(run, stack) for stack in run.config.stacks)
    return run._repr_html_() + HTML_CONTAINER.format(f"{tables}<p><small>{CAPTION}</small></p>")


def format_snapshot(images: Iterable[tuple[str, int, bytes]]) -> str:
    """Return the page's own pictures, from the description, the display width and the PNG of each."""
    return "".join(f"<p>{_format_image(_reduce_colors(png), text, width)}</p>" for text, width, png in images)


def _draw_stack(run: Run, stack: Stack) -> str:
    """A deep stack shows evenly spaced stages, and a long text the tokens that end at its prediction."""
    all_names, tokens = run.config.list_stream_stages(stack), run.tokens[stack]
    stage_indices = np.linspace(0, len(all_names) - 1, min(len(all_names), MAX_COLUMN_COUNT)).round().astype(int)
    names = [all_names[index] for index in stage_indices]
    last_position = find_prediction_position(run) if stack == run.output_stack else None
    start = max(0, (last_position or 0) + 1 - MAX_ROW_COUNT)
    rows = [
        [
            str(position),
            escape_html(format_token(tokens[position]["text"])),
            *(_format_image(_draw_strip(run[f"{name}.stream"][position]), "", STRIP_WIDTH) for name in names),
        ]
        for position in range(start, min(start + MAX_ROW_COUNT, len(tokens)))
    ]
    return build_html_table(["", stack, *(name.removeprefix(f"{stack}.") for name in names)], rows)


def _draw_strip(vector: Array) -> bytes:
    """Return a PNG. Where a pixel covers several elements, it shows the one with the largest magnitude."""
    groups = np.array_split(vector, min(STRIP_WIDTH, len(vector)))
    values = np.array([group[np.abs(group).argmax()] for group in groups])
    fractions = np.minimum(1, np.abs(values) / max(np.percentile(np.abs(values), 97), 1e-30))
    opacities = np.round(fractions * (OPACITY_LEVEL_COUNT - 1)) * (255 // (OPACITY_LEVEL_COUNT - 1))
    pixels = np.column_stack([np.where(values[:, None] > 0, POSITIVE_COLOR, NEGATIVE_COLOR), opacities])
    image = Image.fromarray(pixels[None].astype(np.uint8))
    return _encode_png(image.resize((STRIP_WIDTH, STRIP_HEIGHT), Image.Resampling.NEAREST))


def _reduce_colors(png: bytes) -> bytes:
    """A palette makes the file about four times smaller."""
    return _encode_png(
        Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    )


def _encode_png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def _format_image(png: bytes, description: str, width: int) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img src="{source}" width="{width:d}" alt="{html.escape(description)}">'
