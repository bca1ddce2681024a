"""The tables of the circuit analyses."""

from collections.abc import Iterator

from ...summaries.summary import Row
from ..results import Result


class CircuitResult(Result):
    title, ranking_column = "Circuit", "score"

    def generate_rows(self) -> Iterator[Row]:
        for edge in self["edges"]:
            yield {
                "source": edge["source"]["name"],
                "source_head": edge["source"].get("head"),
                "target": edge["target"]["name"],
                "target_head": edge["target"].get("head"),
                "input": edge["input"],
                "score": edge["score"],
            }


class CircuitEvaluationResult(Result):
    title = "Circuit evaluation"

    def generate_rows(self) -> Iterator[Row]:
        return (dict(point) for point in self["curve"])

    def select_summary_rows(self, rows: list[Row]) -> tuple[list[Row], str]:
        return rows, ""


class EdgeEffectResult(Result):
    title, ranking_column = "Path patching", "effect"

    def generate_rows(self) -> Iterator[Row]:
        return ({"pair": index, "effect": effect} for index, effect in enumerate(self["effects"]))
