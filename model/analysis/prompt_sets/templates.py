"""Expanding a template with slots into pairs."""

import csv
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from pydantic import Field

from ...errors import LimitExceededError, Refusal
from ...experiments.encoding import check_text
from ...experiments.schemas import StrictModel
from .pairs import PairDraft

MAX_SLOT_COUNT = 32  # distinct placeholders
MAX_EXPANDED_LENGTH = 2000  # characters of one text, or of one side's answers
PLACEHOLDER_PATTERN = re.compile(r"\{([^{}]*)\}")
SLOT_LINE_PATTERN = re.compile(r"([^:：]+)[:：](.*)")
FULL_WIDTH_COMMAS = str.maketrans("，、", ",,")


class Template(StrictModel):
    """`{name}` stands for a value of the slot `name`. `{name2}`, `{name3}` and so on stand for different values."""

    clean: str = Field(examples=["The capital of {country} is"])
    corrupted: str = Field(examples=["The capital of {country2} is"])
    positive: str = Field(description="The right answers, with `|` between them.", examples=["{city}"])
    negative: str = Field("", description="The wrong answers.", examples=["{city2}"])
    slots: str = Field(
        "",
        description="One `name: value, value` per line. `/` links slots whose values belong together.",
        examples=["country/city: France/Paris, Spain/Madrid, Italy/Rome"],
    )


@dataclass(frozen=True, eq=False)
class _SlotGroup:
    """One line of `Template.slots`. Each row has one value for each of the linked `names`."""

    names: list[str]
    rows: list[tuple[str, ...]]


@dataclass(frozen=True)
class _Placeholder:
    group: _SlotGroup
    column: int
    suffix: str  # the placeholders of one group share a row if and only if their suffixes are equal


def expand_template(template: Template, pair_count: int, seed: int) -> list[PairDraft]:
    """Return every combination of values if there are at most `pair_count`, else a random sample of that size."""
    texts = [check_text(text) for text in (template.clean, template.corrupted, template.positive, template.negative)]
    names = list(dict.fromkeys(name for text in texts for name in PLACEHOLDER_PATTERN.findall(text)))
    if len(names) > MAX_SLOT_COUNT:
        raise LimitExceededError(
            "too_many_slots",
            "The template has {count} different slots, and the limit is {limit}. Use fewer.",
            count=len(names),
            limit=MAX_SLOT_COUNT,
        )
    groups_by_name = _parse_slots(check_text(template.slots))
    placeholders = {name: _resolve_placeholder(name.strip(), groups_by_name) for name in names}
    suffixes: dict[_SlotGroup, list[str]] = defaultdict(list)
    for placeholder in placeholders.values():
        if placeholder.suffix not in suffixes[placeholder.group]:
            suffixes[placeholder.group].append(placeholder.suffix)

    drafts = []
    for combination in _select_combinations({group: len(items) for group, items in suffixes.items()}, pair_count, seed):
        rows = dict(zip(suffixes, combination, strict=True))
        values = {
            name: item.group.rows[rows[item.group][suffixes[item.group].index(item.suffix)]][item.column]
            for name, item in placeholders.items()
        }
        clean, corrupted, positive, negative = (_fill_placeholders(text, values) for text in texts)
        drafts.append(PairDraft(clean, corrupted, positive, negative))
    return drafts


def _parse_slots(text: str) -> dict[str, _SlotGroup]:
    groups_by_name: dict[str, _SlotGroup] = {}
    for line_number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        match = SLOT_LINE_PATTERN.fullmatch(line)
        names = [name.strip().strip("{}") for name in match[1].split("/")] if match else []
        rows = [_split_value(value, names, line_number) for value in _split_values(match[2])] if match else []
        if not (rows and all(names)):
            raise Refusal(
                "invalid_slot_line",
                "Line {line} of the slots has no name or no values. Write it as “name: value, value”.",
                line=line_number,
            )
        group = _SlotGroup(names, list(dict.fromkeys(rows)))
        for name in names:
            if name in groups_by_name:
                raise Refusal("duplicate_slot", "The slot “{name}” is defined twice. Remove one.", name=name)
            groups_by_name[name] = group
    return groups_by_name


def _split_values(text: str) -> Iterator[str]:
    """A value in quotation marks may contain commas."""
    segments = text.split('"')
    segments[::2] = [segment.translate(FULL_WIDTH_COMMAS) for segment in segments[::2]]
    [values] = csv.reader(['"'.join(segments)], skipinitialspace=True)
    return filter(None, map(str.strip, values))


def _split_value(value: str, names: Sequence[str], line_number: int) -> tuple[str, ...]:
    row = tuple(map(str.strip, value.split("/"))) if len(names) > 1 else (value,)
    if len(row) != len(names):
        raise Refusal(
            "invalid_slot_value",
            "“{value}” in line {line} of the slots needs {count} parts with “/” between them, one for each name.",
            value=value,
            line=line_number,
            count=len(names),
        )
    return row


def _resolve_placeholder(text: str, groups_by_name: Mapping[str, _SlotGroup]) -> _Placeholder:
    name = text if text in groups_by_name else text.rstrip("0123456789")
    if name not in groups_by_name:
        raise Refusal(
            "unknown_slot", "The slot “{name}” has no values. Add a line such as “{name}: one, two”.", name=name or text
        )
    group = groups_by_name[name]
    return _Placeholder(group, group.names.index(name), text.removeprefix(name) or "1")


def _select_combinations(
    draw_counts: Mapping[_SlotGroup, int], max_count: int, seed: int
) -> list[tuple[tuple[int, ...], ...]]:
    """A combination has, for each group, as many distinct row indices as its draw count."""
    for group, draw_count in draw_counts.items():
        if draw_count > len(group.rows):
            raise Refusal(
                "too_few_values",
                "The template needs {count} different values of “{name}”. Add more to its line.",
                count=draw_count,
                name="/".join(group.names),
            )
    draws = [(range(len(group.rows)), draw_count) for group, draw_count in draw_counts.items()]
    if math.prod(math.perm(len(indices), draw_count) for indices, draw_count in draws) <= max_count:
        return list(itertools.product(*itertools.starmap(itertools.permutations, draws)))
    rng, combinations = Random(seed), dict[tuple[tuple[int, ...], ...], None]()
    while len(combinations) < max_count:
        combinations[tuple(tuple(rng.sample(indices, draw_count)) for indices, draw_count in draws)] = None
    return list(combinations)


def _fill_placeholders(text: str, values: Mapping[str, str]) -> str:
    segments = PLACEHOLDER_PATTERN.split(text)
    segments[1::2] = [values[name] for name in segments[1::2]]
    if (length := sum(map(len, segments))) > MAX_EXPANDED_LENGTH:
        raise LimitExceededError(
            "template_too_long",
            "With its slots filled, a text of the template has {length} characters, and the limit is {limit}. "
            "Shorten it.",
            length=length,
            limit=MAX_EXPANDED_LENGTH,
        )
    return "".join(segments)
