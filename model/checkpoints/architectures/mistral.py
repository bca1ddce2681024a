"""Mistral: the Llama architecture with sliding-window attention."""

from dataclasses import replace
from typing import Any, ClassVar

from pydantic import PositiveInt

from ...tokenization.tokenizer_classes import GENERIC_CLASS_NAME
from ...transformer.config import Config
from .llama import LlamaArchitecture


class MistralArchitecture(LlamaArchitecture):
    class_names = ("MistralForCausalLM", "MistralModel")
    fixed_settings: ClassVar[dict[str, Any]] = {"partial_rotary_factor": 1}

    intermediate_size: PositiveInt = 14336
    num_key_value_heads: PositiveInt | None = 8
    max_position_embeddings: PositiveInt = 131072
    sliding_window: PositiveInt | None = 4096

    @property
    def window(self) -> int | None:
        return self.sliding_window

    def select_tokenizer_class(self, declared_name: str | None) -> str:
        """transformers ignores the declaration, and keeps the pipeline of tokenizer.json."""
        return GENERIC_CLASS_NAME

    def build_config(self) -> Config:
        return replace(super().build_config(), qkv_bias=False, out_bias=False, ffn_bias=False)
