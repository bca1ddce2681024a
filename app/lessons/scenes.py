"""Resolution of a `scene` block: each partial `run` in it becomes a complete, validated experiment."""

from collections.abc import Mapping
from typing import cast

from pydantic import JsonValue

from streamglass.model import Experiment
from streamglass.model.experiments.schemas import add_empty_text

from .claims import parse_claim
from .file_format import JsonObject, PanelSettings, SceneSettings
from .limits import ExpansionBudget
from .markdown import build_unknown_name_error
from .schemas import LessonScene
from .yaml_blocks import YamlBlock


def parse_scene(
    block: YamlBlock, lesson_run: JsonObject, variables: Mapping[str, JsonValue], budget: ExpansionBudget
) -> LessonScene:
    """`lesson_run` holds the lesson's default experiment fields, and `variables` the values of its `$name`s."""
    is_literal = isinstance(block.values, dict) and block.values.get("literal") is True
    values = block.values if is_literal else block.substitute_variables(variables)
    budget.add_value(values, block.line)
    settings = block.validate_values(SceneSettings, values)

    def resolve_experiment(base: JsonObject, overrides: JsonObject, *path: str | int) -> JsonObject:
        fields = add_empty_text(_merge_experiment_fields(base, overrides))
        budget.add_value(fields, block.line)
        block.validate_values(Experiment, fields, *path, "run")
        return fields

    scene = settings.model_dump()
    scene_run = scene["run"] = resolve_experiment(lesson_run, settings.run)
    for index, panel in enumerate(settings.show):
        if isinstance(panel, PanelSettings):
            scene["show"][index]["run"] = resolve_experiment(scene_run, panel.run, "show", index)
    for name, overrides in settings.tries.items():
        scene["tries"][name]["run"] = resolve_experiment(scene_run, overrides.run, "tries", name)
    for name, figure in settings.figures.items():
        if figure.after and figure.after not in settings.tries:
            raise build_unknown_name_error(figure.after, settings.tries, block.find_line("figures", name, "after"))
        base_run = scene["tries"][figure.after]["run"] if figure.after else scene_run
        scene["figures"][name]["run"] = resolve_experiment(base_run, figure.run, "figures", name)
    known_names = {*settings.figures, *variables}
    scene["claims"] = [
        parse_claim(claim, known_names, block.find_line("claims", index)) for index, claim in enumerate(settings.claims)
    ]
    return cast(LessonScene, scene)


def _merge_experiment_fields(base: JsonObject, overrides: JsonObject) -> JsonObject:
    """If `overrides` sets `model`, `base` is discarded, because its fields may be invalid for that model."""
    merged = overrides if "model" in overrides else base | overrides
    return {name: value for name, value in merged.items() if value is not None}
