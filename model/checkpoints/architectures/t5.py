"""T5: the original, and version 1.1 with a gated FFN, which Flan-T5 uses."""

from typing import Any, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from ...transformer.config import Config
from ...transformer.stages import Stack, SublayerKind
from .base import Architecture, declare_aliased_field, parse_activation

ATTENTION_PROJECTIONS = {"q": "q", "k": "k", "v": "v", "out": "o"}
FFN_PROJECTIONS = {"gate": "wi_0", "up": "wi_1|wi", "down": "wo"}


def _map_sublayer_names(stack: Stack, kind: SublayerKind, layer_index: int, stored_module: str) -> dict[str, str]:
    """Return one sublayer's entries of `stored_names`. `layer_index` is its index within a block."""
    prefix, stored_prefix = f"{stack}.{{}}.{kind}", f"{stack}.block.{{}}.layer.{layer_index}"
    projections = FFN_PROJECTIONS if kind == "ffn" else ATTENTION_PROJECTIONS
    return {f"{prefix}.norm": f"{stored_prefix}.layer_norm"} | {
        f"{prefix}.{projection}": "|".join(f"{stored_prefix}.{stored_module}.{name}" for name in names.split("|"))
        for projection, names in projections.items()
    }


class T5Architecture(Architecture):
    stored_names: ClassVar[dict[str, str]] = {
        "embed.token": "shared.weight|encoder.embed_tokens.weight|decoder.embed_tokens.weight",
        "encoder.position_bias": "encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
        **_map_sublayer_names("encoder", "self_attn", 0, "SelfAttention"),
        **_map_sublayer_names("encoder", "ffn", 1, "DenseReluDense"),
        "encoder.norm": "encoder.final_layer_norm",
        "decoder.position_bias": "decoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
        **_map_sublayer_names("decoder", "self_attn", 0, "SelfAttention"),
        **_map_sublayer_names("decoder", "cross_attn", 1, "EncDecAttention"),
        **_map_sublayer_names("decoder", "ffn", 2, "DenseReluDense"),
        "decoder.norm": "decoder.final_layer_norm",
        "output.table": "lm_head.weight",
    }
    class_names = ("T5ForConditionalGeneration", "T5WithLMHeadModel", "T5Model")
    default_tokenizer_class = "T5Tokenizer"
    fixed_settings: ClassVar[dict[str, Any]] = {"sliding_window": None}
    ignored_suffixes = (".EncDecAttention.relative_attention_bias.weight",)

    vocab_size: PositiveInt = 32128
    d_model: PositiveInt = declare_aliased_field(512, "hidden_size", "d_model")
    d_kv: PositiveInt = declare_aliased_field(64, "head_dim", "d_kv")
    d_ff: PositiveInt = 2048
    num_layers: PositiveInt = 6
    num_hidden_layers: PositiveInt | None = None  # an alias of `num_layers`, for the encoder only
    num_decoder_layers: PositiveInt | None = None
    num_heads: PositiveInt = declare_aliased_field(8, "num_attention_heads", "num_heads")
    n_positions: PositiveInt = 512  # the training length; position buckets impose no limit
    relative_attention_num_buckets: PositiveInt = 32
    relative_attention_max_distance: PositiveInt = 128
    layer_norm_epsilon: PositiveFloat = 1e-6
    feed_forward_proj: str = "relu"
    dense_act_fn: str | None = None
    is_gated_act: bool = Field(default_factory=lambda fields: fields["feed_forward_proj"].startswith("gated-"))
    # Before transformers 5, `tie_word_embeddings` determined this.
    scale_decoder_outputs: bool = Field(default_factory=lambda fields: fields["tie_word_embeddings"])
    eos_token_id: int | list[int] | None = 1
    decoder_start_token_id: int | None = None
    bos_token_id: int | None = None
    pad_token_id: int | None = 0

    @property
    def decoder_start_id(self) -> int | None:
        candidate_ids = (self.decoder_start_token_id, self.bos_token_id, self.pad_token_id)
        return next((token_id for token_id in candidate_ids if token_id is not None), None)

    def build_config(self) -> Config:
        activation_name = self.feed_forward_proj.removeprefix("gated-")
        if self.feed_forward_proj == "gated-gelu":
            activation_name = "gelu_new"
        return Config(
            vocabulary=self.vocab_size,
            width=self.d_model,
            heads=self.num_heads,
            kv_heads=self.num_heads,
            head_width=self.d_kv,
            ffn_width=self.d_ff,
            max_tokens=self.n_positions,
            encoder_blocks=self.num_hidden_layers or self.num_layers,
            decoder_blocks=self.num_decoder_layers or self.num_layers,
            norm="rms",
            norm_eps=self.layer_norm_epsilon,
            positions="buckets",
            buckets=self.relative_attention_num_buckets,
            bucket_distance=self.relative_attention_max_distance,
            scale_scores=False,
            qkv_bias=False,
            out_bias=False,
            activation=parse_activation(
                "dense_act_fn" if self.dense_act_fn else "feed_forward_proj", self.dense_act_fn or activation_name
            ),
            gated=self.is_gated_act,
            ffn_bias=False,
            scale_output=self.scale_decoder_outputs,
        )
