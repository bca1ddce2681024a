"""The table of each analysis, in long format: one row per measurement, with its coordinates first."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from ..summaries.summary import Row
from ..transformer.names import get_stack
from .results import Result


def _generate_stage_rows(columns: Mapping[str, Mapping[str, Any]], index_name: str) -> Iterator[dict[str, Any]]:
    """Each column has a list of values per stage name. The first has every stage, and the others may omit some."""
    for station, values in next(iter(columns.values())).items():
        for index in range(len(values)):
            cells = {name: column[station][index] if station in column else None for name, column in columns.items()}
            numbers = {name: None if cell is None else float(cell) for name, cell in cells.items()}
            yield {"station": station, index_name: index, **numbers}


class AttributionResult(Result):
    title, ranking_column = "Direct logit attribution", "value"

    def generate_rows(self) -> Iterator[Row]:
        for part in self["parts"]:
            is_patched = part.get("patched", False)
            yield {"name": part["name"], "head": part.get("head"), "value": part["value"], "patched": is_patched}


class SourceAttributionResult(Result):
    title, ranking_column = "Attribution by source token", "value"

    def generate_rows(self) -> Iterator[Row]:
        station = self.options["station"]
        texts = self.token_texts["encoder" if station.endswith(".cross_attn") else get_stack(station)]
        for position, (value, weight) in enumerate(zip(self["values"], self["weights"], strict=True)):
            yield {"position": position, "token": texts[position], "value": float(value), "weight": float(weight)}


def _generate_sweep_rows(sweep: Result, metric_key: str, index_name: str) -> Iterator[dict[str, Any]]:
    """If the sweep has estimates, they fill the cells with no exact metric, and the column `is_estimate` marks them."""
    for row in _generate_stage_rows({"metric": sweep[metric_key], "estimate": sweep.get("estimates", {})}, index_name):
        if (estimate := row.pop("estimate")) is not None:
            row["metric"] = estimate
        yield {**row, "is_estimate": estimate is not None} if "estimates" in sweep else row


class HeadSweepResult(Result):
    title, ranking_column = "Head ablation sweep", "effect"

    def generate_rows(self) -> Iterator[Row]:
        for row in _generate_sweep_rows(self, "heads", "head"):
            yield {**row, "effect": None if row["metric"] is None else self["baseline"] - row["metric"]}


class PatchSweepResult(Result):
    title, ranking_column = "Activation patching", "change"

    def generate_rows(self) -> Iterator[Row]:
        for row in _generate_sweep_rows(self, "totals", "head" if self.options["part"] == "head" else "position"):
            if "position" in row:
                station, position = row["station"], row["position"]
                token = self.token_texts[get_stack(station)][position]
                row = {"station": station, "position": position, "token": token, **row}
            yield {**row, "change": None if row["metric"] is None else row["metric"] - self["baseline"]}


class HeadScoresResult(Result):
    title = "Head detection"

    def generate_rows(self) -> Iterator[Row]:
        return _generate_stage_rows({"first": self["scores"]["first"], **self["scores"]}, "head")

    def select_summary_rows(self, rows: list[Row]) -> tuple[list[Row], str]:
        top_indices = {
            index
            for pattern in self["scores"]
            for index in sorted(range(len(rows)), key=lambda index: -cast(float, rows[index][pattern] or 0))[:3]
        }
        return [rows[index] for index in sorted(top_indices)], "the top 3 of each pattern"


class ComparisonResult(Result):
    title, ranking_column = "Stream comparison", "distance"

    def generate_rows(self) -> Iterator[Row]:
        for stack, comparison in self["stacks"].items():
            for name, distances in zip(comparison["names"], comparison["distances"], strict=True):
                for (position, source_position), distance in zip(comparison["pairs"], distances, strict=True):
                    yield {
                        "name": name,
                        "position": position,
                        "token": self.token_texts[stack][position],
                        "source_position": source_position,
                        "source_token": comparison["tokens"][source_position]["text"],
                        "distance": float(distance),
                    }


class LensGridResult(Result):
    title = "Logit lens"

    def generate_rows(self) -> Iterator[Row]:
        for name, predictions in zip(self["names"], self["guesses"], strict=True):
            for position, prediction in enumerate(predictions):
                yield {
                    "name": name,
                    "position": position,
                    "token": self.token_texts[get_stack(name)][position],
                    "predicted_id": prediction["id"],
                    "predicted_token": prediction["text"],
                    "probability": prediction["probability"],
                }

    def select_summary_rows(self, rows: list[Row]) -> tuple[list[Row], str]:
        return [row for row in rows if row["position"] == rows[-1]["position"]], "at the last position"


class LensTrackResult(Result):
    title = "Logit lens of one token"

    def generate_rows(self) -> Iterator[Row]:
        for name, rank, probability in zip(self["names"], self["ranks"], self["probabilities"], strict=True):
            yield {"name": name, "rank": int(rank), "probability": float(probability)}

    def select_summary_rows(self, rows: list[Row]) -> tuple[list[Row], str]:
        return rows, ""


class NeighborResult(Result):
    title = "Nearest embeddings"

    def generate_rows(self) -> Iterator[Row]:
        for neighbor in self["neighbours"]:
            yield {"token" if key == "text" else key: value for key, value in neighbor.items()}


class NeuronResult(Result):
    title = "Strongest neurons"

    def generate_rows(self) -> Iterator[Row]:
        for neuron in self["neurons"]:
            yield {
                **{key: neuron[key] for key in ("neuron", "strength", "scale")},
                "promoted_token": neuron["promotes"][0]["text"] if neuron["promotes"] else None,
                "suppressed_token": neuron["suppresses"][0]["text"] if neuron["suppresses"] else None,
            }


class EditResult(Result):
    title = "ROME edit"

    def generate_rows(self) -> Iterator[Row]:
        for trial in self["trials"]:
            keys = [(phase, key) for key in ("text", "probability", "says_answer") for phase in ("before", "after")]
            yield {"prompt": trial["prompt"], **{f"{phase}_{key}": trial[phase][key] for phase, key in keys}}


class ExplanationResult(Result):
    title = "Explanation"

    def generate_rows(self) -> Iterator[Row]:
        for item in self["inputs"]:
            yield {key: item[key] for key in ("role", "kind", "name", "index", "top_index")}
