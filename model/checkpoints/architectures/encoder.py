"""What the encoders share: `architectures` selects one of several output heads, and a classifier has labels."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, Field

from ...kernels.ops import Activation
from ...transformer.config import Config
from ...transformer.output_head import Task
from ..errors import build_invalid_setting_error, build_unsupported_setting_error
from ..files import parse_settings
from .base import Architecture

MAX_LABEL_COUNT = 100_000
DEFAULT_LABEL_COUNT = 2
PROBLEM_TYPES = ("single_label_classification", "multi_label_classification")
# By the part of a class name after the architecture's own, such as `Bert`. `Model` may or may not have a stored head.
TASKS_BY_CLASS_SUFFIX: dict[str, Task] = {
    "ForMaskedLM": "language_modeling",
    "ForPreTraining": "language_modeling",
    "LMHeadModel": "language_modeling",
    "ForSequenceClassification": "sequence_classification",
    "ForImageClassification": "sequence_classification",
    "ForTokenClassification": "token_classification",
    "ForQuestionAnswering": "question_answering",
}


@dataclass(frozen=True)
class StoredHead:
    """The modules of one output head in a checkpoint."""

    projection: str  # computes the logits
    dense: str | None = None
    activation: Activation | None = None  # after `dense`. None: that of the FFNs
    norm: str | None = None
    shared_bias: str | None = None  # another name of the projection's bias

    def list_stored_names(self) -> dict[str, str]:
        names = {
            "output.dense": self.dense,
            "output.norm": self.norm,
            "output.table": f"{self.projection}.weight",
            "output.bias": "|".join(filter(None, [f"{self.projection}.bias", self.shared_bias])),
        }
        return {name: stored_name for name, stored_name in names.items() if stored_name}


LINEAR_HEADS: dict[Task, StoredHead] = {
    "token_classification": StoredHead("classifier"),
    "question_answering": StoredHead("qa_outputs"),
}


def list_class_names(prefix: str, *other_suffixes: str) -> tuple[str, ...]:
    suffixes = ("ForMaskedLM", "ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering", "Model")
    return tuple(prefix + suffix for suffix in (*suffixes, *other_suffixes))


class LabelSettings(BaseModel):
    """The keys of config.json that only a classifier reads."""

    id2label: dict[Annotated[int, BeforeValidator(int)], str] | None = Field(None, max_length=MAX_LABEL_COUNT)
    num_labels: int | None = Field(None, ge=1, le=MAX_LABEL_COUNT)

    def list_labels(self) -> tuple[str, ...]:
        """As in transformers, a `num_labels` that disagrees with `id2label` replaces its labels with numbered ones."""
        labels = self.id2label or {}
        if not labels or self.num_labels not in (None, len(labels)):
            return tuple(f"LABEL_{index}" for index in range(self.num_labels or DEFAULT_LABEL_COUNT))
        if labels.keys() != set(range(len(labels))):
            raise build_invalid_setting_error("id2label", f"its keys must be the numbers from 0 to {len(labels) - 1}")
        return tuple(labels[index] for index in range(len(labels)))


class EncoderArchitecture(Architecture):
    """A subclass's `build_config` passes the config of its stack through `attach_output_head`."""

    stored_heads: ClassVar[dict[Task, StoredHead]]

    # They are validated only for a classifier, so no value of theirs prevents another head from loading.
    id2label: Any = None
    num_labels: Any = None
    problem_type: Any = None

    @property
    def declared_task(self) -> Task | None:
        class_names = self.architectures or ()
        tasks = (
            task for name in class_names for suffix, task in TASKS_BY_CLASS_SUFFIX.items() if name.endswith(suffix)
        )
        return next(tasks, None)

    def attach_output_head(self, config: Config, task: Task | None = None) -> Config:
        """Return `config` with the head of `task`, by default the declared one, or else none."""
        task = task or self.declared_task or "feature_extraction"
        config = replace(config, task=task)
        if head := self.stored_heads.get(task):
            config = replace(config, output_dense=head.dense is not None, output_activation=head.activation)
        if task in ("sequence_classification", "token_classification"):
            settings = parse_settings(LabelSettings, {"id2label": self.id2label, "num_labels": self.num_labels})
            config = replace(config, labels=settings.list_labels())
        if task == "sequence_classification":
            if self.problem_type not in (None, *PROBLEM_TYPES):
                raise build_unsupported_setting_error("problem_type", self.problem_type, list(PROBLEM_TYPES))
            # transformers' pipeline also applies a sigmoid to a single logit, such as a reranker's.
            is_multi_label = self.problem_type == "multi_label_classification" or len(config.labels) == 1
            config = replace(config, multi_label=is_multi_label)
        return config

    def resolve_output_head(self, config: Config, tensor_names: Collection[str]) -> Config:
        """A config.json that names the base model, or no class, may be that of a masked language model."""
        has_stored_head = f"{self.stored_heads['language_modeling'].dense}.weight" in tensor_names
        if self.declared_task is None and has_stored_head:
            return self.attach_output_head(config, "language_modeling")
        return config

    def get_stored_names(self, config: Config) -> dict[str, str]:
        head = self.stored_heads.get(config.task)
        return self.stored_names | (head.list_stored_names() if head else {})
