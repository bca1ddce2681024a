"""Llama, and the models that share its architecture, such as SmolLM2."""

from typing import Any, ClassVar

from pydantic import PositiveFloat, PositiveInt

from ...transformer.config import Config
from ..errors import build_invalid_setting_error, build_unsupported_setting_error
from ..validation import MAX_BLOCKS
from .base import FULL_ATTENTION, compute_head_width, parse_activation
from .rope import RotaryArchitecture


class LlamaArchitecture(RotaryArchitecture):
    stored_names: ClassVar[dict[str, str]] = {
        "embed.token": "embed_tokens.weight",
        "decoder.{}.self_attn.norm": "layers.{}.input_layernorm",
        "decoder.{}.self_attn.q": "layers.{}.self_attn.q_proj",
        "decoder.{}.self_attn.k": "layers.{}.self_attn.k_proj",
        "decoder.{}.self_attn.v": "layers.{}.self_attn.v_proj",
        "decoder.{}.self_attn.out": "layers.{}.self_attn.o_proj",
        "decoder.{}.ffn.norm": "layers.{}.post_attention_layernorm",
        "decoder.{}.ffn.gate": "layers.{}.mlp.gate_proj",
        "decoder.{}.ffn.up": "layers.{}.mlp.up_proj",
        "decoder.{}.ffn.down": "layers.{}.mlp.down_proj",
        "decoder.norm": "norm",
        "output.table": "lm_head.weight",
    }
    class_names: ClassVar[tuple[str, ...]] = ("LlamaForCausalLM", "LLaMAForCausalLM", "LlamaModel")
    base_prefix = "model."
    ignored_suffixes = (".rotary_emb.inv_freq",)
    fixed_settings: ClassVar[dict[str, Any]] = {
        "rope_interleaved": False,
        "partial_rotary_factor": 1,
        "sliding_window": None,
    }

    vocab_size: PositiveInt = 32000
    hidden_size: PositiveInt = 4096
    intermediate_size: PositiveInt = 11008
    num_hidden_layers: PositiveInt = 32
    num_attention_heads: PositiveInt = 32
    num_key_value_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    hidden_act: str = "silu"
    rms_norm_eps: PositiveFloat = 1e-6
    attention_bias: bool = False
    mlp_bias: bool = False
    tie_word_embeddings: bool = False
    eos_token_id: int | list[int] | None = 2
    rope_theta: PositiveFloat = 10000.0

    def build_config(self) -> Config:
        rope = self.resolve_rope_settings()
        if rope.partial_rotary_factor not in (None, 1):
            raise build_unsupported_setting_error("partial_rotary_factor", rope.partial_rotary_factor, [1])
        return Config(
            vocabulary=self.vocab_size,
            width=self.hidden_size,
            heads=self.num_attention_heads,
            kv_heads=self.num_key_value_heads or self.num_attention_heads,
            head_width=self.head_dim or compute_head_width(self.hidden_size, self.num_attention_heads),
            ffn_width=self.intermediate_size,
            max_tokens=self.max_position_embeddings,
            decoder_blocks=self.num_hidden_layers,
            norm="rms",
            norm_eps=self.rms_norm_eps,
            positions="rope",
            rope_base=rope.rope_theta or self.rope_theta,
            rope_scaling=self.build_rope_scaling(rope),
            sliding_window=self.window,
            full_attention_blocks=self._list_full_attention_blocks(),
            qkv_bias=self.attention_bias,
            out_bias=self.attention_bias,
            activation=parse_activation("hidden_act", self.hidden_act),
            gated=True,
            ffn_bias=self.mlp_bias,
        )

    def is_full_attention_default(self, block: int) -> bool:
        """Return whether `block` ignores `window` if config.json has no `layer_types`."""
        return False

    def _list_full_attention_blocks(self) -> tuple[int, ...]:
        if self.window is None:
            return ()
        if self.layer_types is None:
            return tuple(filter(self.is_full_attention_default, range(min(self.num_hidden_layers, MAX_BLOCKS))))
        if len(self.layer_types) != self.num_hidden_layers:
            raise build_invalid_setting_error("layer_types", "its length must equal num_hidden_layers")
        return tuple(block for block, layer_type in enumerate(self.layer_types) if layer_type == FULL_ATTENTION)
