"""Qwen2: the Llama architecture with biases on the queries, keys and values."""

from dataclasses import replace
from typing import Any, ClassVar

from pydantic import PositiveInt

from ...transformer.config import Config
from ..errors import build_invalid_setting_error
from .base import SLIDING_ATTENTION
from .llama import LlamaArchitecture


class Qwen2Architecture(LlamaArchitecture):
    class_names: ClassVar[tuple[str, ...]] = ("Qwen2ForCausalLM", "Qwen2Model")
    default_tokenizer_class = "Qwen2Tokenizer"
    fixed_settings: ClassVar[dict[str, Any]] = {"partial_rotary_factor": 1}

    vocab_size: PositiveInt = 151936
    intermediate_size: PositiveInt = 22016
    num_key_value_heads: PositiveInt | None = 32
    max_position_embeddings: PositiveInt = 32768
    eos_token_id: int | list[int] | None = None
    use_sliding_window: bool = False
    sliding_window: int | None = 4096
    max_window_layers: int = 28  # without `layer_types`, the number of first blocks that have no window

    @property
    def window(self) -> int | None:
        return self.sliding_window if self.use_sliding_window else None

    def check_supported(self) -> None:
        if SLIDING_ATTENTION in (self.layer_types or ()) and not self.use_sliding_window:
            raise build_invalid_setting_error("layer_types", f"{SLIDING_ATTENTION} requires use_sliding_window")
        super().check_supported()

    def is_full_attention_default(self, block: int) -> bool:
        return block < self.max_window_layers

    def select_tokenizer_class(self, declared_name: str | None) -> str:
        """Many Qwen2 checkpoints declare a wrong class, so transformers ignores the declaration."""
        return self.default_tokenizer_class

    def build_config(self) -> Config:
        return replace(super().build_config(), qkv_bias=True, out_bias=False, ffn_bias=False)
