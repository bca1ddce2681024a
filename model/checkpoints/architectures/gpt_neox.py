"""GPT-NeoX and Pythia: attention and the FFN read the same stream, and RoPE rotates only a part of each head."""

from typing import Any, ClassVar

from pydantic import PositiveFloat, PositiveInt

from ...transformer.config import Config
from ..errors import build_invalid_setting_error
from .base import compute_head_width, parse_activation
from .rope import RotaryArchitecture


class GPTNeoXArchitecture(RotaryArchitecture):
    stored_names: ClassVar[dict[str, str]] = {
        "embed.token": "embed_in.weight",
        "decoder.{}.self_attn.norm": "layers.{}.input_layernorm",
        "decoder.{}.self_attn.q": "layers.{}.attention.query_key_value",
        "decoder.{}.self_attn.k": "layers.{}.attention.query_key_value",
        "decoder.{}.self_attn.v": "layers.{}.attention.query_key_value",
        "decoder.{}.self_attn.out": "layers.{}.attention.dense",
        "decoder.{}.ffn.norm": "layers.{}.post_attention_layernorm",
        "decoder.{}.ffn.up": "layers.{}.mlp.dense_h_to_4h",
        "decoder.{}.ffn.down": "layers.{}.mlp.dense_4h_to_h",
        "decoder.norm": "final_layer_norm",
        "output.table": "embed_out.weight|lm_head.weight",
    }
    class_names = ("GPTNeoXForCausalLM", "GPTNeoXModel")
    default_tokenizer_class = "GPTNeoXTokenizer"
    base_prefix = "gpt_neox."
    ignored_suffixes = (".attention.bias", ".attention.masked_bias", ".rotary_emb.inv_freq")
    fixed_settings: ClassVar[dict[str, Any]] = {"sliding_window": None}
    has_fused_qkv = True
    has_interleaved_qkv = True

    vocab_size: PositiveInt = 50432
    hidden_size: PositiveInt = 6144
    intermediate_size: PositiveInt = 24576
    num_hidden_layers: PositiveInt = 44
    num_attention_heads: PositiveInt = 64
    head_dim: PositiveInt | None = None  # transformers reads it only for the rotated width
    hidden_act: str = "gelu"
    layer_norm_eps: PositiveFloat = 1e-5
    attention_bias: bool = True
    use_parallel_residual: bool = True
    rotary_emb_base: PositiveFloat = 10000.0
    rotary_pct: PositiveFloat = 0.25
    tie_word_embeddings: bool = False
    eos_token_id: int | list[int] | None = 2

    def build_config(self) -> Config:
        rope, head_width = self.resolve_rope_settings(), compute_head_width(self.hidden_size, self.num_attention_heads)
        rotated_fraction = rope.partial_rotary_factor or self.rotary_pct
        if rotated_fraction > 1:
            setting = "partial_rotary_factor" if rope.partial_rotary_factor else "rotary_pct"
            raise build_invalid_setting_error(setting, "it must be at most 1")
        return Config(
            vocabulary=self.vocab_size,
            width=self.hidden_size,
            heads=self.num_attention_heads,
            kv_heads=self.num_attention_heads,
            head_width=head_width,
            ffn_width=self.intermediate_size,
            max_tokens=self.max_position_embeddings,
            decoder_blocks=self.num_hidden_layers,
            norm_eps=self.layer_norm_eps,
            parallel_blocks=self.use_parallel_residual,
            positions="rope",
            rope_base=rope.rope_theta or self.rotary_emb_base,
            rope_width=int((self.head_dim or head_width) * rotated_fraction),
            rope_scaling=self.build_rope_scaling(rope),
            qkv_bias=self.attention_bias,
            out_bias=self.attention_bias,
            activation=parse_activation("hidden_act", self.hidden_act),
        )
