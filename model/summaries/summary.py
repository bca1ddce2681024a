"""A summary, and its two formats. All values are escaped in HTML, because they may contain a user's text."""

import html
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

type Row = dict[str, object]  # by column name

MAX_VALUE_CHARACTERS = 200
WHITESPACE_SYMBOLS = {" ": "·", "\n": "↵", "\r": "␍", "\t": "⇥", "\u00a0": "⍽"}
INVISIBLE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp", "Zs"})
# The classes that make JupyterLab and nbconvert skip TeX between dollar signs.
HTML_CONTAINER = '<div class="mathjax_ignore tex2jax_ignore">{}</div>'


@dataclass(frozen=True)
class Summary:
    title: str
    fields: Mapping[str, object]
    rows: Sequence[Row] = ()
    note: str = ""
    label_columns: Sequence[str] = ()  # these have labels in place of token texts

    def format_text(self) -> str:
        from rich.cells import cell_len  # the browser's runtime imports this module, and has no rich

        lines = [format_value(self.title), *(f"  {name}: {format_value(value)}" for name, value in self.fields.items())]
        cells = self._format_cells()
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            padded_cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            lines.append(f"  {'  '.join(padded_cells)}".rstrip())
        return "\n".join([*lines, f"  {self.note}"] if self.note else lines)

    def format_html(self) -> str:
        fields = (f"<br>{escape_html(name)}: {escape_html(format_value(value))}" for name, value in self.fields.items())
        parts = [f"<p><b>{escape_html(format_value(self.title))}</b>{''.join(fields)}</p>"]
        if self.rows:
            header, *body = [list(map(escape_html, row)) for row in self._format_cells()]
            parts.append(build_html_table(header, body))
        if self.note:
            parts.append(f"<p><small>{escape_html(self.note)}</small></p>")
        return HTML_CONTAINER.format("".join(parts))

    def _format_cells(self) -> list[list[str]]:
        """Return the header, then the rows. A column whose name ends in `token` has token texts."""
        columns = list(self.rows[0]) if self.rows else []

        def format_cell(column: str, value: object) -> str:
            has_tokens = column.endswith("token") and column not in self.label_columns
            return format_token(value) if has_tokens and isinstance(value, str) else format_value(value)

        return [columns, *([format_cell(name, row[name]) for name in columns] for row in self.rows)] if columns else []


class Summarizable(ABC):
    """Gives `repr`, and so `print`, and IPython's rich display."""

    @abstractmethod
    def summarize(self) -> Summary: ...

    def __repr__(self) -> str:
        return self.summarize().format_text()

    def _repr_html_(self) -> str:
        return self.summarize().format_html()


def escape_html(text: str) -> str:
    """A dollar sign gets an element of its own, because some notebook viewers ignore the container's classes."""
    return html.escape(text).replace("$", "<span>$</span>")


def build_html_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The cells are HTML."""

    def build_row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>"

    body = "".join(build_row("td", row) for row in rows)
    return f"<table><thead>{build_row('th', header)}</thead><tbody>{body}</tbody></table>"


def format_value(value: object) -> str:
    """Return one line of at most `MAX_VALUE_CHARACTERS`, with no control characters. A float has four digits."""
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    if len(text) > MAX_VALUE_CHARACTERS:
        text = f"{text[: MAX_VALUE_CHARACTERS // 2]} … {text[-MAX_VALUE_CHARACTERS // 2 + 3 :]}"
    return "".join(character if character == " " else _format_character(character) for character in text)


def format_token(text: str) -> str:
    """Return a token's label as the page shows it, with symbols for whitespace. A byte marker keeps its spaces."""
    return re.sub(r"(?s)(‹[0-9A-F ]+›)|.", lambda match: match[1] or _format_character(match[0]), text) or "∅"


def _format_character(character: str) -> str:
    if unicodedata.category(character) not in INVISIBLE_CATEGORIES:
        return character
    return WHITESPACE_SYMBOLS.get(character, f"‹U+{ord(character):04X}›")
