"""The scalar metric that attribution decomposes and sweeps measure: a logit or a logit difference."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..errors import Refusal, check_finite
from ..experiments.outputs import check_output_index, find_label_index
from ..kernels.arrays import Array
from ..runs.predictions import find_prediction_position
from ..runs.run import Run
from ..tokenization.vocabulary import Vocabulary
from ..transformer.forward import compute_logits


@dataclass(frozen=True)
class BaseQuestion(ABC):
    """A weighted sum of the logits at `position` of the last stack."""

    position: int

    @property
    @abstractmethod
    def token_ids(self) -> Array: ...

    @property
    @abstractmethod
    def signs(self) -> Array:
        """The weight of each of `token_ids`."""

    def check_indices(self, run: Run) -> None:
        run.check_output_position(self.position)

    def apply_metric(self, run: Run, output: Array) -> Array:
        """Return the metric for `output`, the last stack's output at `position`: [..., d] → [...]. Differentiable."""
        return compute_logits(run.config, run.model.weights, output, self.token_ids) @ self.signs

    def compute_metric(self, run: Run, output: Array) -> Array:
        """Return `apply_metric(run, output)`, or raise if it is not finite."""
        return check_finite(self.apply_metric(run, output), "logits")

    def total(self, run: Run) -> float:
        """Return the metric's value in `run`."""
        self.check_indices(run)
        return float(self.compute_metric(run, run.output[self.position]))


@dataclass(frozen=True)
class Question(BaseQuestion):
    """The logit of `token` at `position` of the last stack, minus the logit of `versus` if that is given.

    If the output head has labels, `token` and `versus` are indices of labels.
    """

    token: int
    versus: int | None = None

    @classmethod
    def of(cls, run: Run, token: str, versus: str | None = None, position: int | None = None) -> Question:
        """Build a question from token texts, such as `" Mary"`, or from labels, such as `"POSITIVE"`.

        `position` defaults to the prediction position, and for a label to the row in which it is most probable.
        """
        if run.config.get_output_head().labels:
            index = find_label_index(run.model, token)
            position = int(run["probs"][:, index].argmax()) if position is None else position
            return cls(position, index, None if versus is None else find_label_index(run.model, versus))
        position = find_prediction_position(run) if position is None else position
        if position is None:
            raise Refusal("no_gap", "This model predicts at a [MASK] token, and the text has none. Add one.")
        vocabulary = run.model.vocabulary
        token_id = encode_single_token(vocabulary, token)
        return cls(position, token_id, None if versus is None else encode_single_token(vocabulary, versus))

    @property
    def token_ids(self) -> Array:
        return np.array([self.token] if self.versus is None else [self.token, self.versus])

    @property
    def signs(self) -> Array:
        return np.array([1] if self.versus is None else [1, -1], np.float32)

    def check_indices(self, run: Run) -> None:
        super().check_indices(run)
        check_output_index(run.model, self.token)
        if self.versus is not None:
            check_output_index(run.model, self.versus)


def encode_single_token(vocabulary: Vocabulary, text: str) -> int:
    ids = vocabulary.encode_target(text)
    if len(ids) != 1:
        raise Refusal(
            "not_one_token", "“{text}” encodes to {count} tokens. Choose a single token.", text=text, count=len(ids)
        )
    return ids[0]
