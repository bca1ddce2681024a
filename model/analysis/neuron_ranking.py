"""The FFN neurons with the largest additions at one position, and their direct effects on the logits."""

from typing import TypedDict

import numpy as np

from ..errors import check_index
from ..experiments.outputs import label_output
from ..kernels.arrays import JsonVector, compute_l2_norms, find_top_indices
from ..runs.run import Run
from ..tokenization.vocabulary import Token
from .direct_path import DirectPath

DEFAULT_NEURON_COUNT = 8
AFFECTED_TOKEN_COUNT = 8


class AffectedToken(Token):
    logit: float


class RankedNeuron(TypedDict):
    neuron: int
    strength: float
    scale: float
    activations: JsonVector
    promotes: list[AffectedToken] | None
    suppresses: list[AffectedToken] | None


class NeuronRanking(TypedDict):
    neurons: list[RankedNeuron]


def strongest_neurons(
    run: Run, station: str, position: int, count: int = DEFAULT_NEURON_COUNT, neuron: int | None = None
) -> NeuronRanking:
    """Rank the neurons of the FFN `station` by the norm of their addition: |activation| · |row of W_down|.

    `neuron` is appended if it is not among the top `count`.
    Activations exclude this FFN's own neuron scaling, so an ablated neuron keeps its rank.
    `promotes` and `suppresses` are None where there is no direct path to the logits: in an encoder-decoder's encoder,
    and at a position that no output head reads.
    """
    sublayer = run.config.get_ffn_sublayer(station)
    run.check_position(position, sublayer.stack)
    act_name, down_weight = f"{sublayer.name}.act", run.model.weights[f"{sublayer.name}.down.weight"]
    act = run.rerun_stage(sublayer.name, unmodified_name=act_name)[act_name][0]
    strengths = np.abs(act[position]) * compute_l2_norms(down_weight)
    neurons = find_top_indices(strengths, count)
    if neuron is not None and neuron not in neurons:
        check_index("neuron", neuron, run.config.ffn_width)
        neurons.append(neuron)
    scales = {switch.neuron: switch.scale for switch in run.experiment.neurons if switch.station == sublayer.name}

    effects, head = None, run.config.output_head
    if head and sublayer.stack == run.output_stack and position < run.output_row_count:
        additions = act[position, neurons, None] * down_weight[neurons]
        effects = DirectPath(run, position).compute_logit_effects(additions, sublayer.name)
        if head.normalization == "softmax":  # which is invariant to a constant shift
            effects = effects - effects.mean(axis=-1, keepdims=True)

    def list_affected_tokens(rank: int, sign: int) -> list[AffectedToken] | None:
        if effects is None:
            return None
        return [
            {**label_output(run.model, token_id), "logit": float(effects[rank, token_id])}
            for token_id in find_top_indices(sign * effects[rank], AFFECTED_TOKEN_COUNT)
            if sign * effects[rank, token_id] > 0
        ]

    return {
        "neurons": [
            {
                "neuron": neuron,
                "strength": float(strengths[neuron]),
                "scale": scales.get(neuron, 1.0),
                "activations": act[:, neuron],
                "promotes": list_affected_tokens(rank, 1),
                "suppresses": list_affected_tokens(rank, -1),
            }
            for rank, neuron in enumerate(neurons)
        ]
    }
