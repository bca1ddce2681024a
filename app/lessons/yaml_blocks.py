"""A lesson file's fenced YAML blocks: loading, validation with line numbers, and `$name` substitution."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml
from pydantic import BaseModel, JsonValue, ValidationError

from streamglass.model import Refusal

from .limits import MAX_NESTING_DEPTH, JsonPath, find_unserializable_values

MAX_SUBSTITUTED_CHARACTERS = 200_000
VARIABLE_PATTERN = re.compile(r"\$([a-z0-9_]+)")


class RestrictedLoader(yaml.SafeLoader):
    """Loads `off`, `no` and dates as strings, and rejects aliases, which can expand exponentially."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        is_string = tag.endswith(":timestamp") or (tag.endswith(":bool") and value.lower() not in ("true", "false"))
        return self.DEFAULT_SCALAR_TAG if is_string else tag

    def fetch_flow_collection_start(self, token_class: Any) -> None:
        if self.flow_level > MAX_NESTING_DEPTH:  # the scanner's time per token is proportional to the depth
            raise yaml.YAMLError(f"brackets are nested more than {MAX_NESTING_DEPTH} levels deep")
        super().fetch_flow_collection_start(token_class)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            mark = self.peek_event().start_mark  # type: ignore[no-untyped-call]
            raise yaml.MarkedYAMLError(problem="aliases (*) are not allowed", problem_mark=mark)
        return super().compose_node(parent, index)


class YamlBlock:
    """The YAML `text` of a fenced block whose opening fence is at `line`."""

    def __init__(self, text: str, line: int) -> None:
        self.line = line
        try:
            self._root = yaml.compose(text, RestrictedLoader)
            document = self._root and RestrictedLoader("").construct_document(self._root)
            self.values = json.loads(json.dumps(document or {}, allow_nan=False))
        except Exception as error:  # PyYAML's constructors raise KeyError, IndexError and others, as for `!!bool x`
            mark = getattr(error, "problem_mark", None)
            raise Refusal(
                "lesson_yaml",
                "Line {line}: the YAML is invalid ({reason}). Check the indentation, and quote any string that "
                "contains a colon or brackets.",
                line=line + 1 + mark.line if mark else line,
                reason=getattr(error, "problem", None) or str(error),
            ) from None
        for path, reason in find_unserializable_values(self.values):
            raise self._build_setting_error(path, reason)

    def find_line(self, *path: str | int) -> int:
        """Return the line of the setting at `path`, or of its nearest ancestor that the block contains."""
        node, line = self._root, self.line
        for segment in path:
            children: dict[str | int, tuple[yaml.Node, yaml.Node]] = {}
            if isinstance(node, yaml.MappingNode):
                children = {key.value: (key, value) for key, value in node.value}
            elif isinstance(node, yaml.SequenceNode):
                children = {index: (item, item) for index, item in enumerate(node.value)}
            if segment in children:
                key, node = children[segment]
                line = self.line + 1 + key.start_mark.line
        return line

    def validate_values[Schema: BaseModel](self, schema: type[Schema], values: Any, *path: str | int) -> Schema:
        """Return `values`, which come from the setting at `path`, as an instance of `schema`."""
        try:
            return schema.model_validate(values)
        except ValidationError as error:
            failure = error.errors()[0]
            raise self._build_setting_error((*path, *failure["loc"]), failure["msg"]) from None

    def _build_setting_error(self, path: JsonPath, reason: str) -> Refusal:
        return Refusal(
            "lesson_setting",
            "Line {line}: the setting “{setting}” is invalid: {reason}.",
            line=self.find_line(*path),
            setting=".".join(map(str, path)),
            reason=reason,
        )

    def substitute_variables(self, variables: Mapping[str, JsonValue]) -> Any:
        """Return `values` with each `$name` in `variables` replaced, not recursively. Any other `$word` is kept."""
        character_count = 0

        def read_variable(name: str) -> JsonValue:
            nonlocal character_count
            character_count += len(str(variables[name]))
            if character_count > MAX_SUBSTITUTED_CHARACTERS:
                raise Refusal(
                    "lesson_repeats",
                    "Line {line}: the $name references in this block expand to too much text. Use fewer.",
                    line=self.line,
                )
            return variables[name]

        def replace_match(match: re.Match[str]) -> str:
            return str(read_variable(match[1])) if match[1] in variables else match[0]

        def substitute_value(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: substitute_value(item) for key, item in value.items()}
            if isinstance(value, list):
                return [substitute_value(item) for item in value]
            if not isinstance(value, str):
                return value
            if value.startswith("$") and value[1:] in variables:
                return read_variable(value[1:])
            return VARIABLE_PATTERN.sub(replace_match, value)

        return substitute_value(self.values)
