"""The limits on one rendering of a chat template. They count work, not seconds, so every machine has the same ones."""

from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain
from types import MethodType

MAX_STEP_COUNT = 200_000  # bounds the time, and the number of objects
MAX_CHARACTER_COUNT = 8_000_000  # of all strings that are read or built, which bounds the memory
MAX_STRING_CHARACTERS = 256 * 1024  # `list` and `split` make an object of each character
MAX_INTEGER_BITS = 64
COLLECTION_TYPES = (list, tuple, set, range, KeysView, ValuesView, ItemsView)


class TemplateLimitError(Exception):
    """A template needs more time or memory than its budget."""


@dataclass
class _Budget:
    step_count: int = 0
    character_count: int = 0


_active_budget: ContextVar[_Budget] = ContextVar("active_budget")


@contextmanager
def activate_budget() -> Iterator[None]:
    """Charge the calls in the `with` block to a new budget."""
    with _active_budget.set(_Budget()):
        yield


def charge_steps(count: int) -> None:
    budget = _active_budget.get()
    budget.step_count += max(0, count)
    if budget.step_count > MAX_STEP_COUNT:
        raise TemplateLimitError(f"it takes more than {MAX_STEP_COUNT:,} steps")


def charge_characters(count: int) -> None:
    budget = _active_budget.get()
    budget.character_count += max(0, count)
    if budget.character_count > MAX_CHARACTER_COUNT:
        raise TemplateLimitError(f"it processes more than {MAX_CHARACTER_COUNT:,} characters")


def charge_value[Value](value: Value, repeat_count: int = 1) -> Value:
    """Charge for `repeat_count` traversals of `value`, with a shared element counted at each reference."""
    pending: list[object] = [value]
    while pending and repeat_count > 0:
        item = pending.pop()
        charge_steps(repeat_count)
        if isinstance(item, str):
            if len(item) > MAX_STRING_CHARACTERS:
                raise TemplateLimitError(f"it builds a string of more than {MAX_STRING_CHARACTERS:,} characters")
            charge_characters(repeat_count * len(item))
        elif isinstance(item, int) and item.bit_length() > MAX_INTEGER_BITS:
            raise TemplateLimitError(f"it computes an integer of more than {MAX_INTEGER_BITS} bits")
        elif isinstance(item, dict):
            pending += chain(item, item.values())
        elif isinstance(item, COLLECTION_TYPES):
            pending += item
        elif isinstance(item, MethodType):  # its text includes its object's
            pending.append(item.__self__)
    return value
