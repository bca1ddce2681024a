"""Running the forward pass, or a part of it, on a batch's window."""

from collections import ChainMap
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ...experiments.model_data import ModelData
from ...kernels.arrays import Array
from ...transformer.activation_cache import run_with_cache
from ...transformer.forward import (
    Hook,
    StackContext,
    Tensors,
    apply_final_norm,
    apply_norm,
    identity_hook,
    project_heads,
    run_forward_pass,
)
from ...transformer.inputs import Inputs, build_inputs, pad_sequences
from ...transformer.kv_cache import KVCache
from ...transformer.stages import Sublayer
from ..prompt_sets.metrics import Metric, compute_metrics
from .batches import PairBatch, count_shared_tokens
from .schemas import HeadInput


def get_output_name(sublayer: Sublayer) -> str:
    """Return the name of the tensor that determines the outputs of the sublayer's nodes."""
    return f"{sublayer.name}.z" if sublayer.is_attention else f"{sublayer.name}.write"


class WindowRunner:
    """Construction runs the tokens before the window. Only `k` and `v` have rows for those."""

    def __init__(self, model: ModelData, batch: PairBatch, metric: Metric) -> None:
        self.model, self.config, self.batch, self._metric = model, model.config, batch, metric
        clean_ids, _ = pad_sequences([pair.clean_ids for pair in batch.pairs])
        corrupted_ids, _ = pad_sequences([pair.corrupted_ids for pair in batch.pairs])
        self._past = self._run_prefix(clean_ids)
        self._inputs, corrupted_inputs = (
            self._build_inputs(ids, batch.start, batch.stop) for ids in (clean_ids, corrupted_ids)
        )
        self.clean_embeddings, self.corrupted_embeddings = (
            run_forward_pass(model.config, model.weights, inputs, stop_at="decoder.embed")
            for inputs in (self._inputs, corrupted_inputs)
        )
        self._context = StackContext(model.config, model.weights, "decoder", self._inputs["decoder"])
        self._last_rows = np.array([len(pair.clean_ids) - 1 - batch.start for pair in batch.pairs])

    def record_pass(self, embeddings: Array, *, include_outputs: bool) -> dict[str, Array]:
        """Return every residual stream that follows from `embeddings`, and optionally each sublayer's output."""
        sublayers = self.config.list_sublayers("decoder")
        names = {sublayer.output_name for sublayer in sublayers}
        names.update(map(get_output_name, sublayers) if include_outputs else ())
        _, tensors = self.run_sublayers(sublayers[0], sublayers[-1], embeddings, recorded_names=names)
        return tensors | {sublayers[0].input_name: embeddings}

    def run_sublayers(
        self,
        first: Sublayer,
        last: Sublayer,
        stream: Array,
        hook: Hook = identity_hook,
        recorded_names: Collection[str] = (),
    ) -> tuple[Array, dict[str, Array]]:
        """Call `run_with_cache`, with `stream` as both the input and the residual of `first`."""
        return run_with_cache(
            self.config,
            self.model.weights,
            self._inputs,
            hook,
            name_filter=recorded_names.__contains__,
            start_at=first.name,
            stop_at=last.name,
            cached_activations=dict.fromkeys(first.dependencies, stream),
            kv_cache=KVCache(self.batch.stop, self._past),
        )

    def compute_metrics(self, last_stream: Array) -> Array:
        """Return each pair's metric at its last token: [B, T, d] → [B]. It is differentiable."""
        rows = last_stream[np.arange(len(self._last_rows)), self._last_rows]
        outputs = apply_final_norm(self.config, self.model.weights, "decoder", rows)
        return compute_metrics(self.model, outputs, self.batch.pairs, self._metric)

    def normalize_input(self, sublayer: Sublayer, stream: Array) -> Array:
        return apply_norm(self.config, self.model.weights, sublayer.input_norm, stream)

    def get_head_weights(self, sublayer: Sublayer, part: HeadInput, head: int) -> tuple[Array, Array | None]:
        """Return the columns of a projection's weight and bias that `head` uses, [d, d_head] and [d_head]."""
        config, name = self.config, f"{sublayer.name}.{part}"
        index = head if part == "q" else head // (config.heads // config.kv_heads)
        columns = slice(index * config.head_width, (index + 1) * config.head_width)
        weight, bias = self.model.weights[f"{name}.weight"], self.model.weights.get(f"{name}.bias")
        return weight[:, columns], None if bias is None else bias[columns]

    def project_with_weights(
        self, x: Array, sublayer: Sublayer, part: HeadInput, weight: Array, bias: Array | None
    ) -> Array:
        """Call the pass's `project_heads`, which includes any RoPE, with another `weight` and `bias`."""
        overrides: dict[str, Any] = {f"{sublayer.name}.{part}.weight": weight, f"{sublayer.name}.{part}.bias": bias}
        weights: Mapping[str, Array] = ChainMap(overrides, cast(dict[str, Any], self.model.weights))
        return project_heads(x, sublayer, part, replace(self._context, weights=weights))

    def write_node_outputs(self, sublayer: Sublayer, output: Array, node_indices: Array, out: Array) -> None:
        """Map the tensor of `get_output_name` to what the given nodes add to the stream, [nodes, B, T, d].

        The attention output's bias is omitted. The map is then linear, so it also applies to a difference of runs.
        """
        if not sublayer.is_attention:
            out[0] = output
            return
        weight = self.model.weights[f"{sublayer.name}.out.weight"]
        head_weights = weight.reshape(self.config.heads, self.config.head_width, -1)
        for head, head_output in zip(node_indices, out, strict=True):
            rows = output[:, head].reshape(self.batch.row_count, -1)
            np.matmul(rows, head_weights[head], out=head_output.reshape(len(rows), -1, copy=False))

    def _run_prefix(self, ids: Array) -> Tensors:
        """Return the keys and values before the window. The tokens that all pairs share are run as a single text."""
        window_start, kv_cache = self.batch.start, KVCache(self.batch.start)
        shared_count = count_shared_tokens(ids[:, :window_start].tolist())
        for segment_ids, start, stop in ((ids[:1], 0, shared_count), (ids, shared_count, window_start)):
            if start < stop:
                inputs = self._build_inputs(segment_ids, start, stop)
                run_forward_pass(self.config, self.model.weights, inputs, kv_cache=kv_cache)
        return kv_cache.tensors

    def _build_inputs(self, ids: Array, start: int, stop: int) -> Inputs:
        return build_inputs(self.config, {"decoder": ids[:, start:stop]}, past_length=start)
