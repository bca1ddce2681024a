"""The statistics of one quantity over the pairs of a set."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict, cast

import numpy as np


class Distribution(TypedDict):
    mean: float
    std: float | None  # the sample standard deviation, which one value does not define
    values: list[float | None]  # by pair. None if a pair's text is too short to have the position


class PartDistribution(Distribution):
    name: str
    head: NotRequired[int]
    position: NotRequired[int]


type PartKey = tuple[str, int | None]  # a name, and a head or a position
type PartValues = Mapping[PartKey, float]  # of one pair


def describe_values(values: Sequence[float | None]) -> Distribution:
    numbers = np.array([value for value in values if value is not None])
    std = float(numbers.std(ddof=1)) if len(numbers) > 1 else None
    return {"mean": float(numbers.mean()), "std": std, "values": list(values)}


def describe_parts(values_by_pair: Sequence[PartValues], index_name: str = "head") -> list[PartDistribution]:
    """Return the parts in the order of the pair that has the most. A key's index is stored as `index_name`."""
    parts = []
    for name, index in max(values_by_pair, key=len):
        coordinates = {"name": name} if index is None else {"name": name, index_name: index}
        distribution = describe_values([values.get((name, index)) for values in values_by_pair])
        parts.append(cast(PartDistribution, coordinates | distribution))
    return parts
