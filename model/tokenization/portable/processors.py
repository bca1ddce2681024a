"""The last step of the pipeline, which adds the start and end tokens. The engine joins a pair of texts itself."""

from dataclasses import dataclass, field
from typing import Any

from .spec import UnsupportedTokenizerError


@dataclass
class PostProcessor:
    prefix_ids: list[int] = field(default_factory=list)
    suffix_ids: list[int] = field(default_factory=list)


class Sequence(PostProcessor):
    def __init__(self, steps: list[PostProcessor]) -> None:
        prefix_ids = [token_id for step in reversed(steps) for token_id in step.prefix_ids]
        super().__init__(prefix_ids, [token_id for step in steps for token_id in step.suffix_ids])


class ByteLevel(PostProcessor):
    """It only removes spaces from a token's offsets, which changes no result of the engine."""

    def __init__(self, **offset_options: bool) -> None:
        super().__init__()


class BertProcessing(PostProcessor):
    def __init__(self, sep: tuple[str, int], cls: tuple[str, int]) -> None:
        super().__init__([cls[1]], [sep[1]])


class RobertaProcessing(PostProcessor):
    def __init__(self, sep: tuple[str, int], cls: tuple[str, int], **offset_options: bool) -> None:
        super().__init__([cls[1]], [sep[1]])


class TemplateProcessing(PostProcessor):
    def __init__(self, single: list[dict[str, Any]], pair: object, special_tokens: dict[str, Any]) -> None:
        segments: list[list[int]] = [[]]
        for item in single:
            if "Sequence" in item:
                segments.append([])
            else:
                segments[-1] += special_tokens[item["SpecialToken"]["id"]]["ids"]
        if len(segments) != 2:
            raise UnsupportedTokenizerError("a template that does not contain the text exactly once")
        super().__init__(*segments)
