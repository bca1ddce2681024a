"""One element of a run's tensor, and the readers of the inputs that explain it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...kernels.arrays import Array
from ...runs.run import Run
from ..weights import ArrayKind, get_weight
from .schemas import AxisIndex, ExplanationBase, InputRole, OperationInput


@dataclass(frozen=True)
class Element:
    run: Run
    name: str
    index: tuple[int, ...]

    @property
    def position(self) -> int:
        return self.index[-2]

    @property
    def column(self) -> int:
        return self.index[-1]

    @property
    def row_index(self) -> AxisIndex:
        return [*self.index[:-1], None]

    def read_tensor(self, role: InputRole, name: str, index: AxisIndex | None = None) -> OperationInput:
        """Return the tensor `name` at `index`, by default this element's. At most one row of it is computed."""
        index = list(self.index) if index is None else index
        *head_axis, position, column = index
        values = self.run.tensor(name, head_axis[0] if head_axis else None, position)
        return _build_input("tensor", role, name, index, values if column is None else values[..., column][()])

    def read_weight(self, role: InputRole, name: str, index: AxisIndex) -> OperationInput:
        values = get_weight(self.run.model, name)[tuple(slice(None) if item is None else item for item in index)]
        return _build_input("weight", role, name, index, values)

    def read_bias(self, name: str, column: int) -> list[OperationInput]:
        """Return one input, or none if the model has no weight `name`."""
        return [self.read_weight("bias", name, [column])] if name in self.run.model.weights else []

    def describe_inputs(self, inputs: list[OperationInput], top_index: int = 0) -> ExplanationBase:
        """Return the fields that all operations have. `top_index` selects the element of each whole axis to follow."""
        for item in inputs:
            item["top_index"] = [top_index if axis_index is None else axis_index for axis_index in item["index"]]
        top_input = next((index for index, item in enumerate(inputs) if item["kind"] == "tensor"), None)
        value: Any = self.read_tensor("input", self.name)["values"]
        return {"value": value, "inputs": inputs, "top_input": top_input}


def get_values(item: OperationInput) -> Array:
    """Return the values of `item` in float64, so that sums of them add no rounding of their own."""
    return np.asarray(item["values"], np.float64)


def _build_input(kind: ArrayKind, role: InputRole, name: str, index: AxisIndex, values: Array) -> OperationInput:
    values = values.astype(np.uint8) if values.dtype == bool else values
    return {"kind": kind, "name": name, "index": index, "values": values, "role": role, "top_index": []}
