"""One step of gradient descent, for a model of any family."""

from ..kernels.arrays import Weights
from ..kernels.gradients import compute_weight_gradients
from ..transformer.config import Config
from ..transformer.forward import Hook, identity_hook
from ..transformer.names import get_part
from .loss import TrainingBatch, compute_loss
from .optimizers import AdamW, Muon


class Learner:
    """Weights and their optimizer state. Muon updates the projection matrices, and AdamW all other weights."""

    def __init__(
        self,
        config: Config,
        weights: Weights,
        *,
        muon_learning_rate: float = 0.02,
        adamw_learning_rate: float = 0.01,
        weight_decay: float = 0.05,
        momentum: float = 0.9,
    ) -> None:
        self.config = config
        self.weights = dict(weights)  # each step creates a new dictionary of new arrays, so callers may keep this one
        self._weight_decay = weight_decay
        self._optimizers: dict[str, tuple[Muon | AdamW, float]] = {
            name: (Muon(weight, momentum), muon_learning_rate)
            if get_part(name) == "weight"
            else (AdamW(weight), adamw_learning_rate)
            for name, weight in weights.items()
        }

    def update_weights(
        self, batch: TrainingBatch, learning_rate_factor: float = 1.0, hook: Hook = identity_hook
    ) -> float:
        """Take one step on `batch`, with both learning rates times `learning_rate_factor`. Return the prior loss."""
        loss, gradients = compute_weight_gradients(
            lambda weights: compute_loss(self.config, weights, batch, hook), self.weights
        )
        updated_weights = {}
        for name, weight in self.weights.items():
            optimizer, base_learning_rate = self._optimizers[name]
            learning_rate = base_learning_rate * float(learning_rate_factor)
            decay_factor = 1 - learning_rate * self._weight_decay if weight.ndim == 2 else 1
            updated_weights[name] = decay_factor * weight - learning_rate * optimizer.compute_update(gradients[name])
        self.weights = updated_weights
        return loss
