"""A transformer's architecture. Every model family is a value of `Config`, and none has its own forward pass."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

from ..errors import Refusal
from ..kernels.ops import Activation
from .input_layout import InputKind
from .media_settings import MediaSettings
from .output_head import SPAN_LABELS, HeadStep, OutputHead, Task, shorten_labels
from .rope_scaling import RopeScaling
from .stages import Embedding, Stack, StackOutput, Stage, Sublayer, SublayerKind

Family = Literal["encoder", "decoder", "encoder-decoder"]
MaskType = Literal["causal", "none"]
PositionEncodingName = Literal["none", "sinusoidal", "learned", "alibi", "rope", "buckets"]
type Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True, kw_only=True)
class Config:
    """A model's sizes and architecture. The fields are JSON keys, in the API and in a trained model's config.json."""

    vocabulary: int
    width: int
    heads: int
    kv_heads: int  # less than `heads` in grouped-query attention
    head_width: int
    ffn_width: int
    max_tokens: int
    encoder_blocks: int = 0
    decoder_blocks: int = 0
    media: MediaSettings | None = None  # the encoder reads an image or audio, and not tokens

    norm: Literal["layer", "rms"] = "layer"  # LayerNorm subtracts the mean and has a bias; RMSNorm does neither
    norm_eps: float = 1e-5
    pre_norm: bool = True  # normalize each sublayer's input and the stack's output; else each residual sum
    parallel_blocks: bool = False  # the FFN reads the block's input, as self-attention does, and not attention's result

    positions: PositionEncodingName = "learned"
    rope_base: float = 10000.0
    rope_width: int | None = None  # RoPE rotates only this many first columns of each head; None: all of them
    rope_scaling: RopeScaling | None = None
    buckets: int = 32
    bucket_distance: int = 128

    scale_embedding: bool = False  # multiply token embeddings by √width
    token_types: int = 0  # the number of BERT's segment embeddings
    separator_id: int | None = None  # tokens after its first occurrence have type 1, and all others type 0
    separator_count: int = 1  # the end tokens between the two texts of a pair: RoBERTa has two
    padding_id: int | None = None  # RoBERTa: learned position ids start after it, and skip each token that has this id
    embed_norm: bool = False

    scale_scores: bool = True  # divide attention scores by √head_width
    qkv_bias: bool = True
    key_bias: bool = True  # False omits the keys' part of `qkv_bias`, as in Whisper
    out_bias: bool = True
    qk_norm: bool = False  # in self-attention, normalize each head's query and key before any RoPE
    sliding_window: int | None = None  # the decoder's causal mask allows only this many last tokens, the query included
    full_attention_blocks: tuple[int, ...] = ()  # the decoder's blocks that have no window

    activation: Activation = "gelu_tanh"
    gated: bool = False
    ffn_bias: bool = True

    task: Task = "language_modeling"  # selects the output head. "feature_extraction" has none
    labels: tuple[str, ...] = ()  # of a classifier, by index
    multi_label: bool = False  # each label has its own probability, by a sigmoid
    tied: bool = True  # the unembedding matrix is the embedding matrix
    scale_output: bool = False  # divide by √width before the unembedding
    output_dense: bool = False  # BERT's prediction head: a dense layer, a norm, and a bias on the logits
    output_activation: Activation | None = None  # after that dense layer; None: `activation`. A classifier has no norm

    @cached_property
    def stacks(self) -> tuple[Stack, ...]:
        all_stacks: tuple[Stack, ...] = ("encoder", "decoder")
        return tuple(stack for stack in all_stacks if self.count_blocks(stack))

    @property
    def family(self) -> Family:
        return "encoder-decoder" if len(self.stacks) == 2 else self.stacks[0]

    @property
    def score_scale(self) -> float:
        return 1 / math.sqrt(self.head_width) if self.scale_scores else 1.0

    @property
    def rotated_width(self) -> int:
        return self.head_width if self.rope_width is None else self.rope_width

    @cached_property
    def stages(self) -> dict[str, Stage]:
        """Every stage by name, in execution order."""
        return {stage.name: stage for stack in self.stacks for stage in self._build_stages(stack)}

    @cached_property
    def sublayers(self) -> dict[str, Sublayer]:
        """Every sublayer by name, in execution order."""
        return {name: stage for name, stage in self.stages.items() if isinstance(stage, Sublayer)}

    @cached_property
    def output_head(self) -> OutputHead | None:
        if self.task == "feature_extraction":
            return None
        is_language_model, is_span = self.task == "language_modeling", self.task == "question_answering"
        labels = () if is_language_model else SPAN_LABELS if is_span else self.labels
        has_step: dict[HeadStep, bool] = {
            "output.dense": self.output_dense,
            "output.act": self.output_dense,
            "output.norm": self.output_dense and is_language_model,
            "output.scaled": self.scale_output,
        }
        return OutputHead(
            rows="first" if self.task == "sequence_classification" else "all",
            steps=tuple(step for step in has_step if has_step[step]),
            activation=self.output_activation or self.activation,
            matrix_name="embed.token" if self.tied and is_language_model else "output.table",
            has_bias=self.output_dense or not is_language_model,
            size=len(labels) or self.vocabulary,
            labels=labels,
            short_labels=shorten_labels(labels) if self.get_input_kind("encoder") == "image" else (),
            normalization="position_softmax" if is_span else "sigmoid" if labels and self.multi_label else "softmax",
        )

    @cached_property
    def last_uses(self) -> dict[str, list[str]]:
        """By stage name, the dependencies that no later stage reads, which a pass can free after that stage."""
        last_readers = {name: stage.name for stage in self.stages.values() for name in stage.dependencies}
        return {
            stage.name: [name for name in stage.dependencies if last_readers[name] == stage.name]
            for stage in self.stages.values()
        }

    def count_blocks(self, stack: Stack) -> int:
        return self.encoder_blocks if stack == "encoder" else self.decoder_blocks

    def get_input_kind(self, stack: Stack) -> InputKind:
        return self.media.kind if self.media and stack == "encoder" else "tokens"

    def get_max_positions(self, stack: Stack) -> int:
        """A stack that reads media always has this many positions."""
        return self.media.position_count if self.media and stack == "encoder" else self.max_tokens

    @cached_property
    def token_stacks(self) -> tuple[Stack, ...]:
        """The stacks that read tokens."""
        return tuple(stack for stack in self.stacks if self.get_input_kind(stack) == "tokens")

    def check_reads_text(self) -> None:
        if self.media:
            raise Refusal(
                "needs_text_model",
                "This needs texts as input, but this model reads a picture or sound. Choose a text model.",
            )

    def check_has_vocabulary(self) -> None:
        if not self.token_stacks:
            self.check_reads_text()

    def select_stages(self, start_at: str | None = None, stop_at: str | None = None) -> list[Stage]:
        """Return the stages from `start_at` to `stop_at`, both inclusive. They default to the first and the last."""
        names = list(self.stages)
        start_index = names.index(start_at) if start_at else 0
        stop_index = names.index(stop_at) + 1 if stop_at else len(names)
        return list(self.stages.values())[start_index:stop_index]

    def list_sublayers(self, stack: Stack) -> list[Sublayer]:
        return [sublayer for sublayer in self.sublayers.values() if sublayer.stack == stack]

    def list_stream_stages(self, stack: Stack) -> list[str]:
        """Return the names of the stages of `stack` that have a `.stream` tensor: its embedding and its sublayers."""
        return [self.get_embedding(stack).name, *(sublayer.name for sublayer in self.list_sublayers(stack))]

    def get_embedding(self, stack: Stack) -> Embedding:
        return cast(Embedding, self.stages[f"{stack}.embed"])

    def get_stack_output(self, stack: Stack) -> StackOutput:
        return cast(StackOutput, self.stages[f"{stack}.out"])

    def get_output_head(self) -> OutputHead:
        if self.output_head is None:
            raise Refusal(
                "no_output_head",
                "This model has no output head, so it has no logits or predictions. Choose a model that has one.",
            )
        return self.output_head

    def check_predicts_tokens(self) -> None:
        if self.get_output_head().labels:
            raise Refusal(
                "needs_language_model", "This model predicts labels, not tokens. Choose a language model for this."
            )

    def get_sublayer(self, name: str) -> Sublayer:
        if name not in self.sublayers:
            names = list(self.sublayers)
            raise Refusal(
                "unknown_station",
                "This model has no sublayer “{name}”. Its sublayers range from {first} to {last}.",
                name=name,
                first=names[0],
                last=names[-1],
            )
        return self.sublayers[name]

    def get_attention_sublayer(self, name: str) -> Sublayer:
        sublayer = self.get_sublayer(name)
        if not sublayer.is_attention:
            raise Refusal("no_heads", "{name} has no heads. Choose an attention sublayer.", name=name)
        return sublayer

    def get_ffn_sublayer(self, name: str) -> Sublayer:
        sublayer = self.get_sublayer(name)
        if sublayer.is_attention:
            raise Refusal("no_neurons", "{name} has no neurons. Choose an FFN.", name=name)
        return sublayer

    def _build_stages(self, stack: Stack) -> Iterator[Stage]:
        has_cross_attention = stack == "decoder" and self.encoder_blocks > 0
        kinds: list[SublayerKind] = ["self_attn", "cross_attn", "ffn"] if has_cross_attention else ["self_attn", "ffn"]
        stage: Stage = Embedding(stack=stack, output_norm=f"{stack}.embed.norm" if self.embed_norm else None)
        yield stage
        for block in range(self.count_blocks(stack)):
            block_input_name = stage.output_name
            has_window = stack == "decoder" and block not in self.full_attention_blocks
            for kind in kinds:
                norm = f"{stack}.{block}.{kind}.norm"
                stage = Sublayer(
                    stack=stack,
                    block=block,
                    kind=kind,
                    input_name=block_input_name if self.parallel_blocks and kind == "ffn" else stage.output_name,
                    residual_name=stage.output_name,
                    input_norm=norm if self.pre_norm else None,
                    output_norm=None if self.pre_norm else norm,
                    has_qk_norm=self.qk_norm and kind == "self_attn",
                    window=self.sliding_window if has_window and kind == "self_attn" else None,
                )
                yield stage
        final_norm = f"{stack}.norm" if self.pre_norm else None
        yield StackOutput(stack=stack, input_name=stage.output_name, output_norm=final_norm)
