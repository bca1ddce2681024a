"""The direct path from one position's residual stream to the logits, linearized.

Only norms lie between a sublayer and the unembedding, and in some output heads one dense layer with an activation
function f. With each norm's standard deviation and each gate f(x) / x frozen at the run's values, each layer is affine.
Every addition to the stream can then be propagated separately, and the results sum to the run's logits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..kernels import ops
from ..kernels.arrays import Array
from ..runs.run import Run
from ..transformer.forward import apply_projection, get_unembedding_matrix
from .inspection import compute_unnormalized_output


@dataclass(frozen=True)
class AffineLayer:
    name: str
    apply_linear: Callable[[Array], Array]
    bias: Array | None


class DirectPath:
    """The affine layers on the path of one position of the last stack. It uses float64, because terms can cancel."""

    def __init__(self, run: Run, position: int) -> None:
        self.run = run
        self.layers: list[AffineLayer] = []
        # By stage name, the index of the first layer that applies to its addition and to its output stream.
        self.first_layer_of_addition: dict[str, int] = {}
        self.first_layer_of_stream: dict[str, int] = {}
        for stage in run.config.select_stages(run.config.get_embedding(run.output_stack).name):
            self.first_layer_of_addition[stage.name] = len(self.layers)
            if stage.output_norm:
                self._append_norm(stage.output_norm, compute_unnormalized_output(run, stage, position))
            self.first_layer_of_stream[stage.name] = len(self.layers)
        self._append_output_head(run.output[position])

    def propagate_vectors(self, vectors: Array, first_layer: int) -> Array:
        """Apply the linear parts of the layers from `first_layer` on to `vectors`, [..., d]."""
        vectors = vectors.astype(np.float64)
        for layer in self.layers[first_layer:]:
            vectors = layer.apply_linear(vectors)
        return vectors

    def compute_logit_effects(self, additions: Array, stage_name: str) -> Array:
        """Return the direct effect on every logit of `additions` at a stage: [N, d] → [N, V]."""
        unembedding = get_unembedding_matrix(self.run.config, self.run.model.weights)
        outputs = self.propagate_vectors(additions, self.first_layer_of_addition[stage_name])
        return ops.apply_linear(outputs.astype(unembedding.dtype), unembedding.T)

    def _append_norm(self, name: str, norm_input: Array) -> None:
        config, weights = self.run.config, self.run.model.weights
        subtract_mean = config.norm == "layer"
        _, inverse_std = ops.standardize_rows(norm_input.astype(np.float64), config.norm_eps, subtract_mean)
        scale = inverse_std * weights[f"{name}.gain"]

        def apply_linear(x: Array) -> Array:
            return (x - x.mean(axis=-1, keepdims=True) if subtract_mean else x) * scale

        self.layers.append(AffineLayer(name, apply_linear, weights.get(f"{name}.bias")))

    def _append_output_head(self, output: Array) -> None:
        config, weights = self.run.config, self.run.model.weights
        head = config.get_output_head()
        if "output.dense" in head.steps:
            pre_activation = apply_projection(weights, "output.dense", output)
            matrix = weights["output.dense.weight"].astype(np.float64)
            gate = ops.compute_gate(pre_activation, head.activation)
            bias, output = weights["output.dense.bias"] * gate, pre_activation * gate
            self.layers.append(AffineLayer("output.dense", lambda x: x @ matrix * gate, bias))
        if "output.norm" in head.steps:
            self._append_norm("output.norm", output)
        if "output.scaled" in head.steps:
            self.layers.append(AffineLayer("output.scaled", lambda x: x / math.sqrt(config.width), None))
