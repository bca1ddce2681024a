"""Recording the tensors of a forward pass."""

from collections.abc import Callable
from operator import methodcaller

from ..kernels.arrays import Array, Weights, freeze_array
from .config import Config
from .forward import NO_TENSORS, Hook, Tensors, identity_hook, run_forward_pass
from .inputs import Inputs
from .kv_cache import KVCache

type NameFilter = Callable[[str], bool]


def match_any_name(name: str) -> bool:
    return True


def match_parts(*parts: str) -> NameFilter:
    """Return a filter for the tensor names that end in one of `parts`, such as "k" and "v"."""
    return methodcaller("endswith", tuple(f".{part}" for part in parts))  # called per tensor, so not a lambda


def run_with_cache(
    config: Config,
    weights: Weights,
    inputs: Inputs,
    hook: Hook = identity_hook,
    *,
    name_filter: NameFilter = match_any_name,
    reduce_tensor: Hook = identity_hook,
    start_at: str | None = None,
    stop_at: str | None = None,
    cached_activations: Tensors = NO_TENSORS,
    kv_cache: KVCache | None = None,
) -> tuple[Array, dict[str, Array]]:
    """Call `run_forward_pass`, and return its output and the tensors whose names pass `name_filter`.

    Each tensor is recorded after `hook`, read-only and with its batch axis. `reduce_tensor` maps a tensor to the
    value to record, so that a caller who needs only a summary does not retain the tensor.
    """
    cache = {}

    def record_tensor(name: str, value: Array) -> Array:
        value = hook(name, value)
        if name_filter(name):
            cache[name] = freeze_array(reduce_tensor(name, value))
        return value

    output = run_forward_pass(
        config,
        weights,
        inputs,
        record_tensor,
        start_at=start_at,
        stop_at=stop_at,
        cached_activations=cached_activations,
        kv_cache=kv_cache,
    )
    return output, cache
