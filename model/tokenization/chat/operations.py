"""The filters, methods and operators that a chat template may use, and what each is charged before it runs.

Every operation is charged for its arguments and its result. One that can take more than linear time or memory, such as
`replace`, also has a function here that charges for that first. An operation that is not listed is unavailable.
"""

import json
import re
from collections.abc import Callable, Iterable
from string import Formatter
from typing import Any

from .budget import MAX_INTEGER_BITS, TemplateLimitError, charge_characters, charge_value

CONSTANT_TIME_FILTERS = ("count", "d", "default", "first", "last", "length")
LINEAR_TIME_FILTERS = (
    "abs", "capitalize", "dictsort", "e", "escape", "float", "int", "items", "list", "lower", "map", "max", "min",
    "reject", "rejectattr", "reverse", "safe", "select", "selectattr", "sort", "string", "title", "unique", "upper",
)  # fmt: skip
LINEAR_TIME_METHODS = (
    "capitalize", "casefold", "changed", "copy", "count", "cycle", "endswith", "find", "fromkeys", "get", "index",
    "isalnum", "isalpha", "isdigit", "islower", "isspace", "isupper", "items", "keys", "lower", "partition",
    "removeprefix", "removesuffix", "split", "splitlines", "startswith", "title", "upper", "values",
)  # fmt: skip
COMPARISONS_PER_CHARACTER = 16  # a naive search compares this many characters in the time that one is charged for


def format_json(
    value: object,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """transformers' `tojson` filter, which unlike Jinja's escapes no HTML. Each chunk is charged as it is produced."""
    _charge_indentation("", indent or 0)
    encoder = json.JSONEncoder(ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)
    return "".join(map(charge_value, encoder.iterencode(value)))


def charge_operator(operator: str, left: Any, right: Any) -> None:
    if operator == "*":
        for sequence, count in ((left, right), (right, left)):
            if isinstance(sequence, str) and isinstance(count, int):
                charge_characters(len(sequence) * count)
            elif isinstance(sequence, list | tuple) and isinstance(count, int):
                charge_value(sequence, count)
    elif operator == "**" and isinstance(right, int) and right > MAX_INTEGER_BITS:
        raise TemplateLimitError(f"it has an exponent above {MAX_INTEGER_BITS}")
    elif operator == "%" and isinstance(left, str):
        _check_percent_format(left)


def _charge_replacement(text: object, old: object, new: object, count: object = None) -> None:
    charge_characters(str(text).count(str(old)) * len(str(new)))


def _charge_join(items: Iterable[object], d: object = "", attribute: object = None) -> None:
    """The parameters have the names of the `join` filter's."""
    charge_characters(len(list(items)) * len(str(d)))


def _charge_indentation(text: object, width: int | str = 4, first: object = None, blank: object = None) -> None:
    charge_characters((len(str(text).splitlines()) + 1) * (len(width) if isinstance(width, str) else width))


def _charge_search(text: object, chars: object = "", *bounds: object, **options: object) -> None:
    """Stripping, and searching from the right, may compare each character of `text` with each of `chars`."""
    charge_characters(len(str(text)) * len(str(options.get("sep", chars))) // COMPARISONS_PER_CHARACTER)


def _check_percent_format(template: object, *args: object) -> None:
    if re.search(r"%(?![sdr])", str(template).replace("%%", "")):
        raise TemplateLimitError("it formats with a specifier other than %s, %d and %r")


def _charge_format(template: str, *args: object, **kwargs: object) -> None:
    for _, field_name, specifier, _ in Formatter().parse(template):
        if specifier:
            raise TemplateLimitError("it formats with a width or another specifier")
        charge_value(None if field_name is None else (args, kwargs))


COST_FUNCTIONS_BY_FILTER: dict[str, Callable[..., None]] = {
    "format": _check_percent_format,
    "indent": _charge_indentation,
    "join": _charge_join,
    "replace": _charge_replacement,
    "trim": _charge_search,
}
COST_FUNCTIONS_BY_METHOD: dict[str, Callable[..., None]] = {
    "format": _charge_format,
    "join": lambda separator, items: _charge_join(items, separator),
    "replace": _charge_replacement,
    **dict.fromkeys(("lstrip", "rfind", "rindex", "rpartition", "rsplit", "rstrip", "strip"), _charge_search),
}
