"""Direct logit attribution: the exact decomposition of a logit into the effects of the last stack's components."""

from collections.abc import Iterator
from typing import NotRequired, TypedDict

import numpy as np

from ..errors import Refusal, check_index
from ..experiments.outputs import label_output
from ..kernels.arrays import Array, JsonVector
from ..runs.run import Run
from ..tokenization.vocabulary import Token
from ..transformer.forward import get_unembedding_matrix
from ..transformer.tensor_shapes import list_embedding_parts
from .direct_path import DirectPath
from .question import BaseQuestion, Question
from .row_reruns import compute_z_row


class Contribution(TypedDict):
    name: str
    head: NotRequired[int]
    value: float
    patched: NotRequired[bool]


class Attribution(TypedDict):
    total: float
    sum: float
    token: Token
    versus: Token | None
    parts: list[Contribution]


class SourceAttribution(TypedDict):
    total: float
    values: JsonVector
    weights: JsonVector


def attribute(run: Run, question: Question) -> Attribution:
    """Return the metric of `question` and each component's contribution to it."""
    total = question.total(run)
    contributions = list_contributions(run, question)
    return {
        "total": total,
        "sum": sum(contribution["value"] for contribution in contributions),
        "token": label_output(run.model, question.token),
        "versus": None if question.versus is None else label_output(run.model, question.versus),
        "parts": contributions,
    }


def list_contributions(run: Run, question: BaseQuestion) -> list[Contribution]:
    """Decompose the weighted sum of logits that `question` defines."""
    return list(_Decomposition(run, question).iterate_contributions())


def attribute_sources(run: Run, question: Question, station: str, head: int) -> SourceAttribution:
    """Decompose the contribution of `head` in the sublayer `station` by key position: attention weight · v · Wᴼ."""
    question.check_indices(run)
    name, position = run.config.get_attention_sublayer(station).name, question.position
    check_index("head", head, run.config.heads)
    decomposition = _Decomposition(run, question)
    if name not in decomposition.stage_names[1:] or decomposition.is_modified(f"{name}.write"):
        raise Refusal("no_direct_path", "The heads of {name} have no direct path to this output.", name=name)
    pattern, v, z = run.get_stage_tensors(name, ("pattern", "v", "z"))
    attention_weights = pattern[head, position]
    weighted_values = v * attention_weights[:, None]
    if decomposition.is_modified(f"{name}.z"):
        if f"{name}.z" in run.model.unreproducible_names and f"{name}.pattern" not in run.tensors:
            z = run.rerun_stage(name)[f"{name}.z"][0]  # with the same rounding as the recomputed `pattern`
        tolerance = 1e-4 * np.abs(weighted_values[head]).sum(axis=0).max()
        if not np.allclose(weighted_values[head].sum(axis=0), z[head, position], rtol=0, atol=tolerance):
            raise Refusal(
                "head_replaced",
                "This head is ablated or patched, so its output does not depend on its attention weights. "
                "Remove that intervention.",
            )
    additions = run.compute_head_outputs(name, weighted_values, head, slice(None))
    values = decomposition.project_to_logit(additions, decomposition.path.first_layer_of_addition[name])
    return {"total": float(values.sum()), "values": values, "weights": attention_weights}


class _Decomposition:
    def __init__(self, run: Run, question: BaseQuestion) -> None:
        self.run, self.question = run, question
        self.path = DirectPath(run, question.position)
        unembedding = get_unembedding_matrix(run.config, run.model.weights)
        self.logit_direction = question.signs @ unembedding[question.token_ids].astype(float)
        names = run.config.list_stream_stages(run.output_stack)
        # A patched stream overwrites all earlier additions, so the decomposition starts at the last one.
        patched_indices = (index for index, name in enumerate(names) if self.is_modified(f"{name}.stream"))
        self.stage_names = names[max(patched_indices, default=0) :]

    def is_modified(self, tensor_name: str) -> bool:
        return self.run.plan.replaces_row(tensor_name, self.question.position)

    def project_to_logit(self, vectors: Array, first_layer: int) -> Array:
        return self.path.propagate_vectors(vectors, first_layer) @ self.logit_direction

    def iterate_contributions(self) -> Iterator[Contribution]:
        run, position = self.run, self.question.position
        first_stage, *sublayer_names = self.stage_names
        first_layer = 0
        if self.is_modified(f"{first_stage}.stream"):
            first_layer = self.path.first_layer_of_stream[first_stage]
            stream = run[f"{first_stage}.stream"][position]
            yield {**self._build_contribution(first_stage, stream, first_layer), "patched": True}
        else:
            for name in (f"{first_stage}.{part}" for part in list_embedding_parts(run.config)):
                yield self._build_contribution(name, run[name][position], 0)
            yield from self._iterate_steering_contributions(first_stage)
        for name in sublayer_names:
            yield from self._iterate_sublayer_contributions(name)
            yield from self._iterate_steering_contributions(name)
        for index, layer in enumerate(self.path.layers[first_layer:], first_layer):
            if layer.bias is not None:
                yield self._build_contribution(f"{layer.name}.bias", layer.bias, index + 1)
        if (bias := run.model.weights.get("output.bias")) is not None:
            yield {"name": "output.bias", "value": float(bias[self.question.token_ids] @ self.question.signs)}

    def _iterate_sublayer_contributions(self, name: str) -> Iterator[Contribution]:
        """A head's contribution includes its value bias. An FFN's includes its biases and any edit."""
        run, position, first_layer = self.run, self.question.position, self.path.first_layer_of_addition[name]
        if not run.config.sublayers[name].is_attention or self.is_modified(f"{name}.write"):
            yield self._build_contribution(name, run[f"{name}.write"][position], first_layer)
            return
        z = compute_z_row(run, run.config.sublayers[name], position)
        head_outputs = run.compute_head_outputs(name, z, slice(None), 0)
        for head, value in enumerate(self.project_to_logit(head_outputs, first_layer).tolist()):
            yield {"name": name, "head": head, "value": value}
        if (bias := run.model.weights.get(f"{name}.out.bias")) is not None:
            yield self._build_contribution(f"{name}.bias", bias, first_layer)

    def _iterate_steering_contributions(self, stage_name: str) -> Iterator[Contribution]:
        """Steering follows the stage's norm. All vectors on one stream are one contribution."""
        if vectors := self.run.plan.list_steering_vectors(f"{stage_name}.stream"):
            first_layer = self.path.first_layer_of_stream[stage_name]
            yield self._build_contribution(f"{stage_name}.steering", np.sum(vectors, axis=0), first_layer)

    def _build_contribution(self, name: str, vector: Array, first_layer: int) -> Contribution:
        return {"name": name, "value": float(self.project_to_logit(vector, first_layer))}
