"""The output head, which turns the last stack's output into logits. Like a stage, it describes itself.

The pass, the shapes, the analyses and the page all read this description, and none of them lists the tasks.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from ..kernels import ops
from ..kernels.arrays import Array

Task = Literal[
    "language_modeling", "sequence_classification", "token_classification", "question_answering", "feature_extraction"
]
HeadStep = Literal["output.dense", "output.act", "output.norm", "output.scaled"]
# softmax: over each row. sigmoid: of each logit alone. position_softmax: over each column, that is, over the tokens.
Normalization = Literal["softmax", "sigmoid", "position_softmax"]

SPAN_LABELS = ("start", "end")


def shorten_labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    """Return the first synonym of each label, as `tabby` of ImageNet's `tabby, tabby cat`, unless another shares it."""
    names = [label.partition(", ")[0] for label in labels]
    counts = Counter(names)
    return tuple(name if name and counts[name] == 1 else label for name, label in zip(names, labels, strict=True))


@dataclass(frozen=True, kw_only=True)
class OutputHead:
    """logits = steps(rows of the output) · matrixᵀ + bias. The fields are JSON keys of a model's description."""

    rows: Literal["all", "first"]  # the rows of the last stack's output that it reads
    steps: tuple[HeadStep, ...]  # the tensors before the logits, each computed from the previous one
    activation: ops.Activation  # of the step "output.act"
    matrix_name: str  # the weight with one row per logit, [size, d]
    has_bias: bool
    size: int  # the number of logits per row
    labels: tuple[str, ...]  # one per logit. Empty: the logits are those of the vocabulary's tokens
    short_labels: tuple[str, ...]  # for display, one per label. Empty: the labels are displayed in full
    normalization: Normalization

    def count_rows(self, token_count: int) -> int:
        return 1 if self.rows == "first" else token_count

    @property
    def is_rowwise(self) -> bool:
        """Whether a row of probabilities depends only on the same row of logits."""
        return self.normalization != "position_softmax"

    def compute_probabilities(self, logits: Array) -> Array:
        """[..., size] → [..., size]. Unless `is_rowwise`, the second-to-last axis must have every position."""
        match self.normalization:
            case "softmax":
                return ops.compute_softmax(logits)
            case "sigmoid":
                return ops.compute_sigmoid(logits)
            case "position_softmax":
                return ops.compute_softmax(logits.swapaxes(-1, -2)).swapaxes(-1, -2)
