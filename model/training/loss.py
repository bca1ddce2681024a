"""A batch of training examples, and its cross-entropy loss."""

from dataclasses import dataclass

import numpy as np

from ..kernels import ops
from ..kernels.arrays import Array, Weights
from ..transformer.config import Config
from ..transformer.forward import Hook, compute_logits, identity_hook, run_forward_pass
from ..transformer.inputs import Inputs, build_inputs
from .corpus import Corpus


@dataclass(frozen=True)
class TrainingBatch:
    inputs: Inputs
    target_ids: Array  # [B, T]: the expected token at each position of the last stack
    loss_mask: Array | None = None  # [B, T]: false at the positions that the loss excludes, such as padding


def build_window_batch(config: Config, corpus: Corpus, windows: Array, loss_mask: Array | None = None) -> TrainingBatch:
    """Return a next-character batch. `windows` is [B, T], the corpus index of each target character."""
    inputs = build_inputs(config, {"decoder": corpus.ids[windows - 1]})
    return TrainingBatch(inputs, corpus.ids[windows], loss_mask)


def compute_loss(config: Config, weights: Weights, batch: TrainingBatch, hook: Hook = identity_hook) -> Array:
    """Return the mean cross-entropy of `batch.target_ids`, in nats."""
    output, target_ids = run_forward_pass(config, weights, batch.inputs, hook), batch.target_ids
    if batch.loss_mask is not None:
        row_indices = np.flatnonzero(batch.loss_mask)
        output = ops.gather_rows(output.reshape(-1, config.width), row_indices)
        target_ids = target_ids.ravel()[row_indices]
    return ops.compute_cross_entropy(compute_logits(config, weights, output), target_ids).sum() / target_ids.size
