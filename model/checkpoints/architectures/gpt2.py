"""GPT-2 and DistilGPT-2."""

from typing import Any, ClassVar

from pydantic import PositiveFloat, PositiveInt

from ...transformer.config import Config
from .base import Architecture, compute_head_width, declare_aliased_field, parse_activation


class GPT2Architecture(Architecture):
    stored_names: ClassVar[dict[str, str]] = {
        "embed.token": "wte.weight",
        "decoder.embed.position": "wpe.weight",
        "decoder.{}.self_attn.norm": "h.{}.ln_1",
        "decoder.{}.self_attn.q": "h.{}.attn.c_attn",
        "decoder.{}.self_attn.k": "h.{}.attn.c_attn",
        "decoder.{}.self_attn.v": "h.{}.attn.c_attn",
        "decoder.{}.self_attn.out": "h.{}.attn.c_proj",
        "decoder.{}.ffn.norm": "h.{}.ln_2",
        "decoder.{}.ffn.up": "h.{}.mlp.c_fc",
        "decoder.{}.ffn.down": "h.{}.mlp.c_proj",
        "decoder.norm": "ln_f",
        "output.table": "lm_head.weight",
    }
    class_names = ("GPT2LMHeadModel", "GPT2Model", "GPT2DoubleHeadsModel")
    default_tokenizer_class = "GPT2Tokenizer"
    base_prefix = "transformer."
    ignored_suffixes = (".attn.bias", ".attn.masked_bias")  # the causal mask
    fixed_settings: ClassVar[dict[str, Any]] = {"scale_attn_by_inverse_layer_idx": False, "sliding_window": None}
    has_transposed_matrices = False
    has_fused_qkv = True

    vocab_size: PositiveInt = 50257
    n_positions: PositiveInt = declare_aliased_field(1024, "max_position_embeddings", "n_positions")
    n_embd: PositiveInt = declare_aliased_field(768, "hidden_size", "n_embd")
    n_layer: PositiveInt = declare_aliased_field(12, "num_hidden_layers", "n_layer")
    n_head: PositiveInt = declare_aliased_field(12, "num_attention_heads", "n_head")
    n_inner: PositiveInt | None = None
    activation_function: str = "gelu_new"
    layer_norm_epsilon: PositiveFloat = 1e-5
    scale_attn_weights: bool = True
    eos_token_id: int | list[int] | None = 50256

    def build_config(self) -> Config:
        return Config(
            vocabulary=self.vocab_size,
            width=self.n_embd,
            heads=self.n_head,
            kv_heads=self.n_head,
            head_width=compute_head_width(self.n_embd, self.n_head),
            ffn_width=self.n_inner or 4 * self.n_embd,
            max_tokens=self.n_positions,
            decoder_blocks=self.n_layer,
            norm_eps=self.layer_norm_epsilon,
            scale_scores=self.scale_attn_weights,
            activation=parse_activation("activation_function", self.activation_function),
        )
