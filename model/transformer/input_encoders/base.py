"""An input encoder turns a stack's input into one vector per position. Only it differs between text and media."""

from collections.abc import Callable
from dataclasses import dataclass

from ...kernels.arrays import Array, Weights
from ..config import Config, Shapes
from ..inputs import StackInput

type Hook = Callable[[str, Array], Array]


@dataclass(frozen=True, kw_only=True)
class InputEncoder:
    embed: Callable[[Config, Weights, StackInput, Hook], Array]  # [B, T, d], which the pass names `embed.token`
    compute_weight_shapes: Callable[[Config], Shapes] = lambda config: {}
    # By part, the matrices that `embed` passes to its hook, in order and without the batch axis
    compute_tensor_shapes: Callable[[Config], Shapes] = lambda config: {}
    check_constraints: Callable[[Config], dict[str, bool]] = lambda config: {}  # description → whether it is met
