"""RoBERTa and XLM-RoBERTa: BERT's blocks, with position ids that start after the padding id."""

from dataclasses import replace
from typing import ClassVar

from pydantic import NonNegativeInt, PositiveInt

from ...transformer.config import Config
from ...transformer.output_head import Task
from ..errors import build_invalid_sizes_error
from .bert import BertArchitecture
from .encoder import LINEAR_HEADS, StoredHead, list_class_names


class RobertaArchitecture(BertArchitecture):
    stored_heads: ClassVar[dict[Task, StoredHead]] = LINEAR_HEADS | {
        "language_modeling": StoredHead(
            "lm_head.decoder",
            dense="lm_head.dense",
            activation="gelu",
            norm="lm_head.layer_norm",
            shared_bias="lm_head.bias",
        ),
        "sequence_classification": StoredHead("classifier.out_proj", dense="classifier.dense", activation="tanh"),
    }
    class_names = list_class_names("Roberta")
    default_tokenizer_class = "RobertaTokenizer"
    base_prefix = "roberta."

    vocab_size: PositiveInt = 50265
    pad_token_id: NonNegativeInt = 1
    eos_token_id: int | list[int] | None = 2

    def build_config(self) -> Config:
        max_tokens = self.max_position_embeddings - self.pad_token_id - 1
        if max_tokens < 1:
            raise build_invalid_sizes_error("max_position_embeddings must exceed pad_token_id by at least 2")
        return replace(super().build_config(), max_tokens=max_tokens, padding_id=self.pad_token_id, separator_count=2)


class XLMRobertaArchitecture(RobertaArchitecture):
    class_names = list_class_names("XLMRoberta")
    default_tokenizer_class = "XLMRobertaTokenizer"

    vocab_size: PositiveInt = 30522
