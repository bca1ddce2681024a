"""A deterministic training schedule: the batches and learning rates depend only on the seed and the step."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np

from ..kernels.arrays import Weights
from ..training.initialization import initialize_weights
from ..training.learner import Learner
from ..training.loss import TrainingBatch
from ..transformer.config import Config

WARMUP_STEPS = 60
DECAY_FRACTION = 0.6
LOG_INTERVAL_STEPS = 100


@dataclass(frozen=True, kw_only=True)
class TrainingSchedule:
    """The fields are JSON keys, in the `notes` of a built-in model's config.json."""

    steps: int
    matrix_rate: float  # Muon's learning rate
    other_rate: float  # AdamW's learning rate
    decay: float  # weight decay
    seed: int = 0

    def compute_learning_rate_factor(self, step: int) -> float:
        """A linear warmup, then 1, then a linear decay to 0 over the last `DECAY_FRACTION` of the steps."""
        return min((step + 1) / WARMUP_STEPS, 1, (self.steps - step) / (DECAY_FRACTION * self.steps))

    def train_weights(
        self,
        config: Config,
        sample_batch: Callable[[Random, int], TrainingBatch],
        initial_weights: Weights | None = None,
    ) -> Weights:
        """Train `initial_weights`, or random ones, on `sample_batch(rng, step)`, and log the loss periodically."""
        learner = Learner(
            config,
            initial_weights or initialize_weights(config, np.random.default_rng(self.seed)),
            muon_learning_rate=self.matrix_rate,
            adamw_learning_rate=self.other_rate,
            weight_decay=self.decay,
        )
        rng, losses = Random(self.seed), []
        for step in range(self.steps):
            losses.append(learner.update_weights(sample_batch(rng, step), self.compute_learning_rate_factor(step)))
            if len(losses) % LOG_INTERVAL_STEPS == 0:
                mean_loss = np.mean(losses[-LOG_INTERVAL_STEPS:])
                print(f"step {len(losses)} of {self.steps}: loss {mean_loss:.4f}", flush=True)
        return learner.weights
