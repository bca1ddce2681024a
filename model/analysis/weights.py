"""A model's weights, independent of any text: their shapes, parameter counts and values."""

from typing import Literal, TypedDict

from ..errors import Refusal, build_no_head_axis_error, check_index
from ..experiments.model_data import ModelData
from ..kernels.arrays import Array
from ..transformer.config import Config
from ..transformer.weight_shapes import count_elements, group_weight_shapes

HEAD_WEIGHT_SUFFIX = ".out.weight_by_head"  # names a view of an attention sublayer's Wᴼ, [H, d_head, d]

ArrayKind = Literal["tensor", "weight"]


class WeightGroup(TypedDict):
    name: str
    parameters: int
    weights: dict[str, tuple[int, ...]]


def list_weight_groups(config: Config) -> list[WeightGroup]:
    return [
        {"name": name, "parameters": count_elements(shapes), "weights": shapes}
        for name, shapes in group_weight_shapes(config).items()
    ]


def get_weight(model: ModelData, name: str, head: int | None = None) -> Array:
    """Return the weight `name`. With `head`, return that head's columns of Wq, Wk or Wv, or its rows of Wᴼ."""
    config, matrix_name = model.config, f"{name.removesuffix(HEAD_WEIGHT_SUFFIX)}.out.weight"
    if name.endswith(HEAD_WEIGHT_SUFFIX) and matrix_name in model.weights:
        matrix = get_weight(model, matrix_name, head)
        return matrix.reshape(config.heads, config.head_width, -1) if head is None else matrix
    if name not in model.weights:
        raise Refusal(
            "unknown_weight", "This model has no weight “{name}”. Its description lists them under “parts”.", name=name
        )
    weight = model.weights[name]
    if head is None:
        return weight
    projection = name.split(".")[-2]
    if projection not in ("q", "k", "v") and not name.endswith(".out.weight"):
        raise build_no_head_axis_error(name)
    check_index("head", head, config.heads)
    head_slice = find_head_columns(config, projection, head)
    return weight[head_slice] if projection == "out" else weight[..., head_slice]


def find_head_columns(config: Config, projection: str, head: int) -> slice:
    """Return the columns of `head` in `projection`. Adjacent heads may share those of "k" and "v"."""
    if projection in ("k", "v"):
        head //= config.heads // config.kv_heads
    return slice(head * config.head_width, (head + 1) * config.head_width)
