"""One neuron's or head's activation at every token of a batch of passages, in the baseline model."""

import hashlib
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import check_finite
from ...experiments.model_data import ModelData
from ...interventions import cache
from ...kernels.arrays import Array, compute_l2_norms
from ...transformer.activation_cache import match_parts, run_with_cache
from ...transformer.forward import Tensors, run_forward_pass
from ...transformer.inputs import Inputs, build_inputs, pad_sequences
from ...transformer.stages import Sublayer
from .corpus import Passage

MAX_BATCH_ROWS = 512


@dataclass(frozen=True)
class PassageActivations:
    passage: Passage
    values: Array  # [T]
    peak_attention: Array | None  # [S]: a head's attention weights at the position of the largest value


@dataclass(frozen=True)
class SublayerInputs:
    """The cached streams of a batch, from which any other neuron or head of the sublayer costs only that sublayer."""

    tensors: Tensors

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.tensors.values())


def count_rows(passage: Passage) -> int:
    return max(map(len, passage.token_ids.values()))


def split_batches(passages: Sequence[Passage]) -> Iterator[list[Passage]]:
    """Group passages of similar length, so that a batch has little padding."""
    remaining = sorted(passages, key=count_rows, reverse=True)
    while remaining:
        batch_size = max(1, MAX_BATCH_ROWS // count_rows(remaining[0]))
        yield remaining[:batch_size]
        del remaining[:batch_size]


def measure_batch(
    model: ModelData, sublayer: Sublayer, index: int, passages: Sequence[Passage], is_cached: bool
) -> Generator[None, None, list[PassageActivations]]:
    """The activation of neuron `index` is its `act`. That of head `index` is the norm of its output, |z Wᴼ|."""
    config, name = model.config, sublayer.name
    padded = {stack: pad_sequences([item.token_ids.get(stack, [0]) for item in passages]) for stack in config.stacks}
    inputs = build_inputs(
        config,
        {stack: ids for stack, (ids, _) in padded.items()},
        attention_mask={stack: mask for stack, (_, mask) in padded.items()},
    )
    key = "passages", name, hashlib.sha256(repr([item.token_ids for item in passages]).encode()).digest()
    if (streams := cache.get_entry(model, key)) is None:
        streams = yield from _run_earlier_stages(model, sublayer, inputs)
        if is_cached:
            cache.store_entry(model, key, streams)
    _, tensors = run_with_cache(
        config,
        model.weights,
        inputs,
        name_filter=match_parts("act", "z", "pattern"),
        start_at=name,
        stop_at=name,
        cached_activations=streams.tensors,
    )
    if sublayer.is_attention:
        head_weight = model.weights[f"{name}.out.weight"].reshape(config.heads, config.head_width, -1)[index]
        activations = compute_l2_norms(tensors[f"{name}.z"][:, index] @ head_weight)
    else:
        activations = tensors[f"{name}.act"][..., index]

    results = []
    for row, passage in enumerate(passages):
        values = check_finite(np.array(activations[row, : len(passage.token_ids[sublayer.stack])]), name)
        attention = None
        if sublayer.is_attention:
            key_count = len(passage.token_ids[sublayer.key_stack])
            attention = np.array(tensors[f"{name}.pattern"][row, index, values.argmax(), :key_count])
        results.append(PassageActivations(passage, values, attention))
    return results


def _run_earlier_stages(model: ModelData, sublayer: Sublayer, inputs: Inputs) -> Generator[None, None, SublayerInputs]:
    config, outputs = model.config, dict[str, Array]()
    for stage in config.select_stages(None, sublayer.name)[:-1]:
        outputs[stage.output_name] = run_forward_pass(
            config, model.weights, inputs, start_at=stage.name, stop_at=stage.name, cached_activations=outputs
        )
        for name in config.last_uses[stage.name]:
            outputs.pop(name, None)
        yield None
    return SublayerInputs({name: outputs[name] for name in sublayer.dependencies})
