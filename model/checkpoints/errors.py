"""Constructors of the checkpoint errors that several modules raise."""

import json
from typing import Any

from ..errors import Refusal


def build_invalid_setting_error(setting: str, reason: str, filename: str = "config.json") -> Refusal:
    return Refusal(
        "bad_setting", "“{setting}” in {file} is invalid: {reason}.", setting=setting, file=filename, reason=reason
    )


def build_unsupported_setting_error(setting: str, value: Any, supported_values: list[Any]) -> Refusal:
    return Refusal(
        "unsupported_setting",
        "The value {value} of “{setting}” is not supported. The supported values are: {supported}.",
        setting=setting,
        value=json.dumps(value),
        supported=[json.dumps(supported_value) for supported_value in supported_values],
    )


def build_invalid_sizes_error(constraint: str) -> Refusal:
    return Refusal("impossible_sizes", "The sizes in config.json are invalid: {rule}.", rule=constraint)


def build_missing_tensor_error(name: str) -> Refusal:
    return Refusal(
        "missing_tensor",
        "The checkpoint has no tensor {name}, which config.json requires. Save the whole model, with its output head.",
        name=name,
    )
