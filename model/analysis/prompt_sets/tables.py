"""The tables of a prompt set and of the analyses over one."""

from collections.abc import Iterator
from dataclasses import replace

from ...summaries.summary import Row, Summary
from ...transformer.names import get_stack
from ..results import Result


class PromptSetResult(Result):
    title = "Prompt set"

    def generate_rows(self) -> Iterator[Row]:
        labels = {token["id"]: token["text"] for token in self["answers"]}
        for pair in self["pairs"]:
            answers = {side: "|".join(labels[item] for item in pair[side]) for side in ("positive", "negative")}
            yield {**pair, **answers}

    def summarize(self) -> Summary:
        """The rows show a table's content, so the argument is omitted."""
        summary = super().summarize()
        return replace(summary, fields={name: value for name, value in summary.fields.items() if name != "table"})


class SetAttributionResult(Result):
    title, ranking_column = "Direct logit attribution over a prompt set", "mean"

    def generate_rows(self) -> Iterator[Row]:
        for part in self["parts"]:
            coordinates = {"head": part.get("head")}
            if "position" in part:
                token = self["tokens"][get_stack(part["name"])][part["position"]]
                coordinates = {"position": part["position"], "token": token["text"]}
            values = [value for value in part["values"] if value is not None]
            statistics = {"mean": part["mean"], "std": part["std"], "min": min(values), "max": max(values)}
            yield {"name": part["name"], **coordinates, **statistics, "pair_count": len(values)}

    def summarize(self) -> Summary:
        summary = super().summarize()
        means = {f"mean {key}": self[key]["mean"] for key in ("baseline", "source") if key in self}
        return replace(summary, fields={**summary.fields, **means})


class SetHeadSweepResult(SetAttributionResult):
    title = "Head ablation sweep over a prompt set"


class SetPatchSweepResult(SetAttributionResult):
    title = "Activation patching over a prompt set"
