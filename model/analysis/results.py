"""The results of the public analyses: dicts that also print a summary and convert to a table."""

import functools
import inspect
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, cast

from ..runs.run import Run
from ..summaries.summary import Row, Summarizable, Summary, format_token
from .jobs import Job

if TYPE_CHECKING:
    import pandas

MAX_SUMMARY_ROWS = 10
OUTPUT_COLUMNS = ("predicted_token", "promoted_token", "suppressed_token")  # labels, for a classifier


class Result(Summarizable, dict[str, Any]):
    """The dict that the API returns. `options` and `token_texts` are not items, so `==` and JSON ignore them."""

    title: ClassVar[str]
    ranking_column: ClassVar[str | None] = None  # a summary shows the rows with its largest absolute values

    options: Mapping[str, Any] = {}  # the analysis's string arguments, by parameter name
    token_texts: Mapping[str, list[str]] = {}  # of the run, by stack
    has_labels: bool = False  # the run's model predicts labels, and not tokens

    @abstractmethod
    def generate_rows(self) -> Iterator[Row]: ...

    def to_rows(self) -> list[Row]:
        """Return the table as one dict per row. All have the same keys, and their values are JSON values."""
        return list(self.generate_rows())

    def to_dataframe(self) -> pandas.DataFrame:
        """Return the table as a pandas DataFrame. A column of integers with missing values has the dtype `Int64`."""
        try:
            import pandas
        except ModuleNotFoundError as error:
            error.add_note("to_dataframe() requires pandas: pip install pandas. to_rows() works without it.")
            raise
        rows = self.to_rows()
        frame = pandas.DataFrame(rows)
        nullable_columns = [name for name in frame if {type(row[str(name)]) for row in rows} == {int, type(None)}]
        return frame.astype(dict.fromkeys(nullable_columns, "Int64"))

    def select_summary_rows(self, rows: list[Row]) -> tuple[list[Row], str]:
        """Return the rows to print, and a description of that selection."""
        if not (column := self.ranking_column):
            return rows[:MAX_SUMMARY_ROWS], "the first"
        ranked_rows = sorted(rows, key=lambda row: -abs(cast(float, row[column] or 0)))
        return ranked_rows[:MAX_SUMMARY_ROWS], f"by largest |{column}|"

    def summarize(self) -> Summary:
        """The fields are the options, and each item that is a scalar or a token."""
        fields = dict(self.options)
        for key, value in self.items():
            match value:
                case int() | str():
                    fields[key] = value
                case Real():
                    fields[key] = float(value)
                case {"is_label": True, "text": str(text)}:
                    fields[key] = text
                case {"id": int(), "text": str(text)}:
                    fields[key] = format_token(text)
        try:
            rows = self.to_rows()
            selected_rows, selection = self.select_summary_rows(rows)
        except LookupError, TypeError, ValueError:  # the caller has removed or replaced an item
            return Summary(self.title, self)
        count = f"{len(selected_rows)} of {len(rows)} rows, {selection}. " if len(selected_rows) < len(rows) else ""
        note = f"{count}Table: .to_dataframe(). Keys: {', '.join(self)}."
        return Summary(self.title, fields, selected_rows, note, OUTPUT_COLUMNS if self.has_labels else ())


def wrap_analysis[**Parameters, Value](
    analysis: Callable[Parameters, Value], result_class: Callable[[], Result]
) -> Callable[Parameters, Value]:
    """Return `analysis` with its result, or that of its job, as a `result_class`. It does not retain the run."""
    signature = inspect.signature(analysis)

    @functools.wraps(analysis)
    def call_analysis(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        value, call = analysis(*args, **kwargs), signature.bind(*args, **kwargs)
        call.apply_defaults()
        result = result_class()
        result.options = {name: option for name, option in call.arguments.items() if isinstance(option, str)}
        if isinstance(run := call.arguments.get("run"), Run):
            result.token_texts = {stack: [token["text"] for token in tokens] for stack, tokens in run.tokens.items()}
            result.has_labels = bool(run.config.output_head and run.config.output_head.labels)
        if isinstance(value, Generator):
            return _fill_result_from_job(result, value)
        result.update(cast(Mapping[str, Any], value))
        return result

    call_analysis.__module__ = __spec__.parent or __name__  # where pickle finds it, for a process pool
    return call_analysis


def _fill_result_from_job(result: Result, job: Job[Any, Any]) -> Job[Result, Any]:
    result.update((yield from job))
    return result
