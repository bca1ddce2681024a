"""The stages of the forward pass. Each names the tensors that it reads and the norms that it applies.

This is the only description of the layer structure: the pass, the weight shapes and the analyses all read it.
A norm is given as the prefix of its weights, `{norm}.gain` and `{norm}.bias`, or as None where there is no norm.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Stack = Literal["encoder", "decoder"]
SublayerKind = Literal["self_attn", "cross_attn", "ffn"]

ENCODER_OUTPUT = "encoder.out"


@dataclass(frozen=True, kw_only=True)
class Embedding:
    """The first stage of a stack: stream = output_norm(token + position + type)."""

    stack: Stack
    output_norm: str | None

    @cached_property
    def name(self) -> str:
        return f"{self.stack}.embed"

    @cached_property
    def output_name(self) -> str:
        return f"{self.name}.stream"

    @property
    def dependencies(self) -> set[str]:
        """The names of the earlier stages' outputs that this stage reads."""
        return set()


@dataclass(frozen=True, kw_only=True)
class Sublayer:
    """An attention or FFN stage: stream = output_norm(residual + f(input_norm(input)))."""

    stack: Stack
    block: int
    kind: SublayerKind
    input_name: str  # the stream that f reads
    residual_name: str  # the stream that f's output is added to; differs from `input_name` only in a parallel block
    input_norm: str | None
    output_norm: str | None
    has_qk_norm: bool
    window: int | None  # the number of last tokens that its causal mask allows; None: all earlier tokens

    @cached_property
    def block_name(self) -> str:
        return f"{self.stack}.{self.block}"

    @cached_property
    def name(self) -> str:
        return f"{self.block_name}.{self.kind}"

    @cached_property
    def output_name(self) -> str:
        return f"{self.name}.stream"

    @property
    def dependencies(self) -> set[str]:
        return {self.input_name, self.residual_name} | ({ENCODER_OUTPUT} if self.kind == "cross_attn" else set())

    @property
    def is_attention(self) -> bool:
        return self.kind != "ffn"

    @property
    def key_stack(self) -> Stack:
        """The stack whose tokens provide the keys and values."""
        return "encoder" if self.kind == "cross_attn" else self.stack

    def get_head_norm(self, part: str) -> str | None:
        """Return the norm on each head's `part`, "q", "k" or "v". All heads share its weights."""
        return f"{self.name}.{part}_norm" if self.has_qk_norm and part != "v" else None


@dataclass(frozen=True, kw_only=True)
class StackOutput:
    """The last stage of a stack: out = output_norm(input)."""

    stack: Stack
    input_name: str
    output_norm: str | None

    @cached_property
    def name(self) -> str:
        return f"{self.stack}.out"

    @property
    def output_name(self) -> str:
        return self.name

    @property
    def dependencies(self) -> set[str]:
        return {self.input_name}


type Stage = Embedding | Sublayer | StackOutput
