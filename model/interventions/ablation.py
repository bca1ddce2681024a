"""Zero and mean ablation of heads and sublayers, and scaling of FFN neurons."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..errors import check_index
from ..experiments.model_data import ModelData
from ..experiments.schemas import Ablation, AblationMode, NeuronSwitch
from ..kernels import ops
from ..kernels.arrays import Array
from ..transformer.config import Config
from .base import Intervention, PassState


@dataclass(frozen=True, eq=False)
class ConstantReplacement(Intervention):
    """Replace every row of the tensor, or of one of its heads, with `replacement`."""

    replacement: Array | float
    head: int | None = None

    def apply(self, value: Array, state: PassState) -> Array:
        index = (...,) if self.head is None else (slice(None), self.head)
        return ops.replace_elements(value, index, self.replacement)


@dataclass(frozen=True, eq=False)
class NeuronScaling(Intervention):
    factors: Array  # [d_ff]

    def apply(self, value: Array, state: PassState) -> Array:
        return value * self.factors


def build_ablation(model: ModelData, ablation: Ablation) -> ConstantReplacement:
    if ablation.head is None:
        name = f"{model.config.get_sublayer(ablation.station).name}.write"
        return ConstantReplacement(name, model.reference_means[name] if ablation.mode == "mean" else 0.0)
    name = f"{model.config.get_attention_sublayer(ablation.station).name}.z"
    check_index("head", ablation.head, model.config.heads)
    return build_head_ablation(model, name, ablation.head, ablation.mode)


def build_head_ablation(model: ModelData, z_name: str, head: int, mode: AblationMode) -> ConstantReplacement:
    return ConstantReplacement(z_name, model.reference_means[z_name][head] if mode == "mean" else 0.0, head)


def build_neuron_scalings(config: Config, switches: Iterable[NeuronSwitch]) -> list[NeuronScaling]:
    """Return one intervention per FFN. If several `switches` name one neuron, the last one applies."""
    factors_by_name: dict[str, Array] = defaultdict(lambda: np.ones(config.ffn_width, np.float32))
    for switch in switches:
        check_index("neuron", switch.neuron, config.ffn_width)
        factors_by_name[f"{config.get_ffn_sublayer(switch.station).name}.act"][switch.neuron] = switch.scale
    return [NeuronScaling(name, factors) for name, factors in factors_by_name.items()]
