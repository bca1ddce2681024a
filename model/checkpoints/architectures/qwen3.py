"""Qwen3: the Qwen2 architecture with an RMSNorm on each head's query and key, and by default no biases."""

from dataclasses import replace
from typing import ClassVar

from pydantic import PositiveInt

from ...transformer.config import Config
from .qwen2 import Qwen2Architecture


class Qwen3Architecture(Qwen2Architecture):
    stored_names: ClassVar[dict[str, str]] = Qwen2Architecture.stored_names | {
        "decoder.{}.self_attn.q_norm": "layers.{}.self_attn.q_norm",
        "decoder.{}.self_attn.k_norm": "layers.{}.self_attn.k_norm",
    }
    class_names = ("Qwen3ForCausalLM", "Qwen3Model")

    head_dim: PositiveInt | None = 128

    def select_tokenizer_class(self, declared_name: str | None) -> str:
        """Unlike for Qwen2, transformers honors the declaration."""
        return declared_name or self.default_tokenizer_class

    def build_config(self) -> Config:
        return replace(super().build_config(), qk_norm=True, qkv_bias=self.attention_bias, out_bias=self.attention_bias)
