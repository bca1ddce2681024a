"""Reading pairs from a table: CSV text, or cells that were copied from a spreadsheet."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import LimitExceededError, Refusal
from .pairs import PairDraft, check_pair_count

MAX_TABLE_BYTES = 128 * 1024  # a link holds a table. It is also the default field size limit of `csv`
MAX_HEADER_ROW = 20  # a title may precede the header
DELIMITERS = ",;\t"
REQUIRED_COLUMNS = ("clean", "corrupted", "positive")
COLUMNS = (*REQUIRED_COLUMNS, "negative")


@dataclass(frozen=True)
class _Header:
    row: int
    names: list[str]
    delimiter: str
    is_padded: bool  # spaces follow the delimiters, so they are no part of a cell


def parse_table(text: str) -> list[PairDraft]:
    """Return the pairs below the header row. Blank rows, and columns other than `COLUMNS`, are ignored."""
    if (byte_count := len(text.encode(errors="replace"))) > MAX_TABLE_BYTES:
        raise LimitExceededError(
            "table_too_large",
            "The table has {size} bytes, and the limit is {limit}. Remove rows or unused columns.",
            size=byte_count,
            limit=MAX_TABLE_BYTES,
        )
    text = text.removeprefix("\ufeff")
    header = _find_header(text)
    drafts = [
        _parse_row(header, row, cells)
        for row, cells in _iterate_rows(text, header.delimiter, header.is_padded)
        if row > header.row and any(map(str.strip, cells)) and _normalize_names(cells) != header.names
    ]
    check_pair_count(len(drafts))
    return drafts


def _find_header(text: str) -> _Header:
    """The delimiter is the one that splits a row into the names of `REQUIRED_COLUMNS`."""
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        for row, cells in zip(range(1, MAX_HEADER_ROW + 1), reader, strict=False):
            if {*REQUIRED_COLUMNS} <= {*(names := _normalize_names(cells))}:
                if duplicate_names := [name for name in COLUMNS if names.count(name) > 1]:
                    raise Refusal(
                        "duplicate_column", "Two columns are named “{name}”. Remove one.", name=duplicate_names[0]
                    )
                return _Header(row, names, delimiter, any(cell.startswith(" ") for cell in cells))
    raise Refusal(
        "no_table_header",
        "The table has no header row. Add a first row that names the columns: {columns}. "
        "Separate them with commas, semicolons or tabs.",
        columns=list(COLUMNS),
    )


def _normalize_names(cells: list[str]) -> list[str]:
    return [cell.strip().strip('"').casefold() for cell in cells]


def _iterate_rows(text: str, delimiter: str, is_padded: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its number in a spreadsheet, where a quoted line break starts no row."""
    lines, row = io.StringIO(text, newline=None), 0
    try:
        for row, cells in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=is_padded, strict=True), 1):
            yield row, cells
    except csv.Error:
        raise Refusal(
            "invalid_quotes",
            "In row {row}, a cell starts with a quotation mark and does not end with one. "
            "Enclose the whole cell in quotation marks, and double each one inside it.",
            row=row + 1,
        ) from None


def _parse_row(header: _Header, row: int, cells: list[str]) -> PairDraft:
    column_count = max(index for index, name in enumerate(header.names, 1) if name)
    if any(map(str.strip, cells[column_count:])):
        raise Refusal(
            "extra_cells",
            "Row {row} has more cells than the header has names. If a text contains “{delimiter}”, enclose it in "
            "quotation marks.",
            row=row,
            delimiter=header.delimiter,
        )
    cells_by_name = dict(zip(header.names, cells, strict=False))
    for name in REQUIRED_COLUMNS:
        if not cells_by_name.get(name):
            raise Refusal("empty_cell", "Row {row} has nothing in the column “{name}”. Fill it in.", row=row, name=name)
    clean, corrupted, positive, negative = (cells_by_name.get(name, "") for name in COLUMNS)
    return PairDraft(clean, corrupted, positive, negative, row)
