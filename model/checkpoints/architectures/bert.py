"""BERT."""

from typing import Any, ClassVar

from pydantic import PositiveFloat, PositiveInt

from ...transformer.config import Config
from ...transformer.output_head import Task
from .base import compute_head_width, parse_activation
from .encoder import LINEAR_HEADS, EncoderArchitecture, StoredHead, list_class_names


class BertArchitecture(EncoderArchitecture):
    stored_names: ClassVar[dict[str, str]] = {
        "embed.token": "embeddings.word_embeddings.weight",
        "encoder.embed.position": "embeddings.position_embeddings.weight",
        "encoder.embed.type": "embeddings.token_type_embeddings.weight",
        "encoder.embed.norm": "embeddings.LayerNorm",
        "encoder.{}.self_attn.q": "encoder.layer.{}.attention.self.query",
        "encoder.{}.self_attn.k": "encoder.layer.{}.attention.self.key",
        "encoder.{}.self_attn.v": "encoder.layer.{}.attention.self.value",
        "encoder.{}.self_attn.out": "encoder.layer.{}.attention.output.dense",
        "encoder.{}.self_attn.norm": "encoder.layer.{}.attention.output.LayerNorm",
        "encoder.{}.ffn.up": "encoder.layer.{}.intermediate.dense",
        "encoder.{}.ffn.down": "encoder.layer.{}.output.dense",
        "encoder.{}.ffn.norm": "encoder.layer.{}.output.LayerNorm",
    }
    stored_heads: ClassVar[dict[Task, StoredHead]] = LINEAR_HEADS | {
        "language_modeling": StoredHead(
            "cls.predictions.decoder",
            dense="cls.predictions.transform.dense",
            norm="cls.predictions.transform.LayerNorm",
            shared_bias="cls.predictions.bias",
        ),
        "sequence_classification": StoredHead("classifier", dense="pooler.dense", activation="tanh"),
    }
    class_names = list_class_names("Bert", "ForPreTraining", "LMHeadModel")
    default_tokenizer_class = "BertTokenizer"
    base_prefix = "bert."
    ignored_suffixes = (".position_ids", ".token_type_ids", ".seq_relationship.weight", ".seq_relationship.bias")
    fixed_settings: ClassVar[dict[str, Any]] = {"position_embedding_type": "absolute", "is_decoder": False}

    vocab_size: PositiveInt = 30522
    hidden_size: PositiveInt = 768
    intermediate_size: PositiveInt = 3072
    num_hidden_layers: PositiveInt = 12
    num_attention_heads: PositiveInt = 12
    max_position_embeddings: PositiveInt = 512
    type_vocab_size: PositiveInt = 2
    hidden_act: str = "gelu"
    layer_norm_eps: PositiveFloat = 1e-12

    def build_config(self) -> Config:
        config = Config(
            vocabulary=self.vocab_size,
            width=self.hidden_size,
            heads=self.num_attention_heads,
            kv_heads=self.num_attention_heads,
            head_width=compute_head_width(self.hidden_size, self.num_attention_heads),
            ffn_width=self.intermediate_size,
            max_tokens=self.max_position_embeddings,
            encoder_blocks=self.num_hidden_layers,
            norm_eps=self.layer_norm_eps,
            pre_norm=False,
            token_types=self.type_vocab_size,
            embed_norm=True,
            activation=parse_activation("hidden_act", self.hidden_act),
        )
        return self.attach_output_head(config)
