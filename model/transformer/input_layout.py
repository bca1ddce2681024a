"""The geometry of a stack whose positions are parts of an image or of an audio clip."""

import math
from itertools import pairwise, product
from typing import Literal, TypedDict

import numpy as np

MediaKind = Literal["image", "audio"]
InputKind = Literal["tokens", MediaKind]

MAX_POOLED_ROW_COUNT = 7  # of the content of a layout that has a single row
MAX_REGIONS_PER_SIDE = 7  # of a grid
MAX_INTERVAL_COUNT = 14  # regions of the content of a layout that has a single row


class PositionLayout(TypedDict):
    """The positions from `start` fill a grid in row-major order. Earlier ones, such as [CLS], have no cell."""

    kind: MediaKind
    start: int
    stop: int  # the positions from here on are padding
    rows: int
    columns: int
    seconds: float | None  # the duration of one position


class PooledLayout(PositionLayout):
    row_starts: list[int]  # the first position of each row of a figure that cannot show every position


def pool_layout(layout: PositionLayout) -> PooledLayout:
    """Group the content by grid row, or evenly if the grid has one row."""
    even_size = math.ceil((layout["stop"] - layout["start"]) / MAX_POOLED_ROW_COUNT)
    return {**layout, "row_starts": _split_content(layout, layout["columns"] if layout["rows"] > 1 else even_size)}


def _split_content(layout: PositionLayout, group_size: int) -> list[int]:
    """Return the first position of each group. Each position before the content is a group, and so is the padding."""
    start, stop = layout["start"], layout["stop"]
    padding_starts = [stop] if stop < start + layout["rows"] * layout["columns"] else []
    return [*range(start), *range(start, stop, max(1, group_size)), *padding_starts]


def list_regions(layout: PooledLayout) -> list[list[int]]:
    """Partition the positions into a few squares or intervals, for an analysis that needs a pass for each."""
    start, row_count, column_count = layout["start"], layout["rows"], layout["columns"]
    if row_count == 1:
        starts = _split_content(layout, math.ceil((layout["stop"] - start) / MAX_INTERVAL_COUNT))
        return [list(range(*bounds)) for bounds in pairwise([*starts, start + column_count])]
    size = math.ceil(max(row_count, column_count) / MAX_REGIONS_PER_SIDE)
    grid = start + np.arange(row_count * column_count).reshape(row_count, column_count)
    corners = product(range(0, row_count, size), range(0, column_count, size))
    squares = [grid[row : row + size, column : column + size].ravel().tolist() for row, column in corners]
    return [[position] for position in range(start)] + squares
