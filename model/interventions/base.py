"""The interface of an intervention, and the hook that applies interventions during a forward pass."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..kernels.arrays import Array
from ..transformer.forward import Hook, Tensors, identity_hook

type Tap = Callable[[Array], Array]


@dataclass(frozen=True)
class PassState:
    """The arguments that an intervention receives from the forward pass that calls it."""

    position_offset: int  # the position of row 0, which is above 0 when the pass omits earlier tokens
    tensors: Tensors  # this pass's values of the interventions' `dependencies`


@dataclass(frozen=True, eq=False)
class Intervention(ABC):
    """A pure function on one tensor. It never mutates an array, so threads can share it and autograd can trace it."""

    name: str  # of the tensor

    @abstractmethod
    def apply(self, value: Array, state: PassState) -> Array:
        """Return the tensor that the pass continues with. `value` includes the batch axis."""

    def affects_position(self, position: int) -> bool:
        return True

    @property
    def dependencies(self) -> tuple[str, ...]:
        """The earlier tensors of the same stage that `apply` reads from `state.tensors`."""
        return ()

    @property
    def nbytes(self) -> int:
        """The size of the retained arrays that grow with a text's length."""
        return 0


@dataclass(frozen=True, eq=False)
class TapIntervention(Intervention):
    """A function from `Model.run(taps=...)`. It may mix positions, so it always receives all of them."""

    function: Tap

    def apply(self, value: Array, state: PassState) -> Array:
        return self.function(value)


def create_hook(interventions: Iterable[Intervention], position_offset: int = 0) -> Hook:
    """Return a hook for one forward pass. It applies the `interventions` on each tensor in their order."""
    interventions_by_name: dict[str, list[Intervention]] = defaultdict(list)
    dependencies: set[str] = set()
    for intervention in interventions:
        interventions_by_name[intervention.name].append(intervention)
        dependencies.update(intervention.dependencies)
    if not interventions_by_name:
        return identity_hook
    tensors: dict[str, Array] = {}
    state = PassState(position_offset, tensors)

    def apply_interventions(name: str, value: Array) -> Array:
        for intervention in interventions_by_name.get(name, ()):
            value = intervention.apply(value, state)
        if name in dependencies:
            tensors[name] = value
        return value

    return apply_interventions
