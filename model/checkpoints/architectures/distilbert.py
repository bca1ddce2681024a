"""DistilBERT: BERT's blocks under other names, with no token types."""

from typing import ClassVar

from pydantic import PositiveInt

from ...transformer.config import Config
from ...transformer.output_head import Task
from .base import compute_head_width, declare_aliased_field, parse_activation
from .encoder import LINEAR_HEADS, EncoderArchitecture, StoredHead, list_class_names


class DistilBertArchitecture(EncoderArchitecture):
    stored_names: ClassVar[dict[str, str]] = {
        "embed.token": "embeddings.word_embeddings.weight",
        "encoder.embed.position": "embeddings.position_embeddings.weight",
        "encoder.embed.norm": "embeddings.LayerNorm",
        "encoder.{}.self_attn.q": "transformer.layer.{}.attention.q_lin",
        "encoder.{}.self_attn.k": "transformer.layer.{}.attention.k_lin",
        "encoder.{}.self_attn.v": "transformer.layer.{}.attention.v_lin",
        "encoder.{}.self_attn.out": "transformer.layer.{}.attention.out_lin",
        "encoder.{}.self_attn.norm": "transformer.layer.{}.sa_layer_norm",
        "encoder.{}.ffn.up": "transformer.layer.{}.ffn.lin1",
        "encoder.{}.ffn.down": "transformer.layer.{}.ffn.lin2",
        "encoder.{}.ffn.norm": "transformer.layer.{}.output_layer_norm",
    }
    stored_heads: ClassVar[dict[Task, StoredHead]] = LINEAR_HEADS | {
        "language_modeling": StoredHead("vocab_projector", dense="vocab_transform", norm="vocab_layer_norm"),
        "sequence_classification": StoredHead("classifier", dense="pre_classifier", activation="relu"),
    }
    class_names = list_class_names("DistilBert")
    default_tokenizer_class = "DistilBertTokenizer"
    base_prefix = "distilbert."
    ignored_suffixes = (".position_ids",)

    vocab_size: PositiveInt = 30522
    dim: PositiveInt = declare_aliased_field(768, "hidden_size", "dim")
    n_heads: PositiveInt = declare_aliased_field(12, "num_attention_heads", "n_heads")
    n_layers: PositiveInt = declare_aliased_field(6, "num_hidden_layers", "n_layers")
    hidden_dim: PositiveInt = 3072
    max_position_embeddings: PositiveInt = 512
    activation: str = "gelu"

    def build_config(self) -> Config:
        config = Config(
            vocabulary=self.vocab_size,
            width=self.dim,
            heads=self.n_heads,
            kv_heads=self.n_heads,
            head_width=compute_head_width(self.dim, self.n_heads),
            ffn_width=self.hidden_dim,
            max_tokens=self.max_position_embeddings,
            encoder_blocks=self.n_layers,
            norm_eps=1e-12,
            pre_norm=False,
            embed_norm=True,
            activation=parse_activation("activation", self.activation),
        )
        return self.attach_output_head(config)
