"""Errors caused by a request, and the validation functions that raise them."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray


class ErrorBody(TypedDict):
    """An error as the API serializes it."""

    detail: str
    code: str
    params: dict[str, Any]


class Refusal(ValueError):
    """Base class of every error that a user can cause. The message names the cause and the fix.

    `code` and `template` must be string literals, because they are the gettext context and message id.
    Each code has exactly one template. `params` fills the template's placeholders.
    """

    def __init__(self, code: str, template: str, /, **params: Any) -> None:
        formatted = {
            name: ", ".join(map(str, value)) if isinstance(value, list) else value for name, value in params.items()
        }
        super().__init__(template.format(**formatted))
        self.code = code
        self.params = params

    def to_body(self) -> ErrorBody:
        return {"detail": str(self), "code": self.code, "params": self.params}


class LimitExceededError(Refusal):
    """The request exceeds a documented limit."""


class UnknownModelError(Refusal):
    """No model has the requested id."""


class NotDownloadedError(Refusal):
    """The model is in the catalog, but its files are not in the local cache."""


class MissingMediaError(Refusal):
    """An experiment's `media` is the id of a file that this session has not uploaded, or that was evicted."""


def check_index(field: str, index: int, count: int) -> None:
    """Raise unless 0 <= `index` < `count`. Negative indices do not count from the end."""
    if not 0 <= index < count:
        raise Refusal(
            "out_of_range",
            "There is no {field} {index}. Choose one from 0 to {last}.",
            field=field,
            index=index,
            last=count - 1,
        )


def check_row_slice(rows: slice, row_count: int) -> int:
    """Return the number of rows that `rows` selects from `row_count`, or raise if it is 0."""
    if not (selected_count := len(range(row_count)[rows])):
        raise Refusal("empty_slice", "The slice is empty. Positions range from 0 to {last}.", last=row_count - 1)
    return selected_count


def check_finite(values: NDArray[Any], name: str) -> NDArray[Any]:
    """Return `values`, or raise if any element is not finite. `name` identifies the tensor in the message."""
    if not np.isfinite(values).all():
        raise Refusal(
            "overflow", "Tensor {name} contains NaN or infinity in float32. Remove an intervention.", name=name
        )
    return values


def build_no_head_axis_error(name: str) -> Refusal:
    return Refusal("no_head_axis", "{name} has no head axis. Omit “head”.", name=name)


def build_unsupported_field_error(field: str) -> Refusal:
    return Refusal("no_use_for", "This model does not support the field “{field}”. Omit it.", field=field)


def N_(message: str) -> str:
    """Mark `message` for gettext extraction. It is translated where it is displayed."""
    return message


def check_value_count(value_count: int, max_count: int) -> None:
    if value_count > max_count:
        raise LimitExceededError(
            "too_many_values",
            "The response would have {values} values, and the limit is {limit}. Request one head or fewer positions.",
            values=value_count,
            limit=max_count,
        )
