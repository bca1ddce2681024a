"""An architecture is a conversion from its config.json to `Config`, and a mapping from weight names to stored names."""

from abc import abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, PositiveInt

from ...kernels.ops import Activation
from ...tokenization.tokenizer_classes import GENERIC_CLASS_NAME
from ...tokenization.vocabulary import Vocabulary
from ...transformer.config import Config, Shapes
from ..errors import build_invalid_sizes_error, build_unsupported_setting_error

ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_python": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_accurate": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "gelu_python_tanh": "gelu_tanh",
    "silu": "silu",
    "swish": "silu",
}
FULL_ATTENTION, SLIDING_ATTENTION = "full_attention", "sliding_attention"  # the values of `layer_types`


class Architecture(BaseModel):
    """The fields are the config.json keys that affect the outputs, with the defaults of transformers."""

    model_config = ConfigDict(allow_inf_nan=False)

    # A weight's or module's name → its name in the checkpoint. `{}` is the block index, and `|` separates alternatives.
    stored_names: ClassVar[dict[str, str]]
    class_names: ClassVar[tuple[str, ...]]  # the supported values of `architectures`
    default_tokenizer_class: ClassVar[str] = GENERIC_CLASS_NAME
    base_prefix: ClassVar[str] = ""  # precedes the base model's tensor names if it was saved with an output head
    ignored_suffixes: ClassVar[tuple[str, ...]] = ()  # of stored tensors that no output depends on
    fixed_settings: ClassVar[dict[str, Any]] = {}  # settings for which only this value is implemented
    has_preprocessor: ClassVar[bool] = False  # preprocessor_config.json is required
    has_transposed_matrices: ClassVar[bool] = True  # stored as [out, in]
    has_fused_qkv: ClassVar[bool] = False  # the query, key and value weights are concatenated in one tensor
    has_interleaved_qkv: ClassVar[bool] = False  # in that tensor's order, each head's query, key and value are adjacent

    architectures: list[str] | None = None
    tokenizer_class: str | None = None
    layer_types: list[str] | None = None
    vocab_size: PositiveInt
    tie_word_embeddings: bool = True
    eos_token_id: int | list[int] | None = None

    @abstractmethod
    def build_config(self) -> Config: ...

    @property
    def decoder_start_id(self) -> int | None:
        return None

    @property
    def window(self) -> int | None:
        """The number of tokens that a sliding-attention block attends to, or None if no block has a window."""
        return None

    def check_supported(self) -> None:
        """Raise if config.json declares an output head or a layer type that is not implemented."""
        for class_name in self.architectures or ():
            if class_name not in self.class_names:
                raise build_unsupported_setting_error("architectures", class_name, list(self.class_names))
        supported_layer_types = [FULL_ATTENTION, SLIDING_ATTENTION] if self.window else [FULL_ATTENTION]
        for layer_type in self.layer_types or ():
            if layer_type not in supported_layer_types:
                raise build_unsupported_setting_error("layer_types", layer_type, supported_layer_types)

    def resolve_output_head(self, config: Config, tensor_names: Collection[str]) -> Config:
        """Return `config` with the output head that the stored tensors have, if config.json leaves that open."""
        return config

    def get_stored_names(self, config: Config) -> dict[str, str]:
        return self.stored_names

    def get_stored_shapes(self, config: Config) -> Shapes:
        """Return, by weight name, the shape of each stored tensor that is flattened to its weight's shape."""
        return {}

    def apply_preprocessor(self, config: Config, settings: dict[str, Any]) -> Config:
        """Return `config` with `settings`, the content of preprocessor_config.json, applied to `config.media`."""
        return config

    def apply_generation_settings(
        self, config: Config, vocabulary: Vocabulary, settings: dict[str, Any]
    ) -> tuple[Config, Vocabulary]:
        """Apply the keys of `settings`, the content of generation_config.json, that only this architecture has."""
        return config, vocabulary

    def select_tokenizer_class(self, declared_name: str | None) -> str:
        return declared_name or self.default_tokenizer_class


def declare_aliased_field(default: int, alias: str, name: str) -> Any:
    """Declare the field `name`, which the config class's `attribute_map` also calls `alias`. The alias wins."""
    return Field(default, validation_alias=AliasChoices(alias, name))


def parse_activation(setting: str, name: str) -> Activation:
    """Return the activation that transformers calls `name`. `setting` identifies the config.json key in the error."""
    if name not in ACTIVATIONS:
        raise build_unsupported_setting_error(setting, name, list(ACTIVATIONS))
    return ACTIVATIONS[name]


def compute_head_width(width: int, head_count: int) -> int:
    if width % head_count:
        raise build_invalid_sizes_error(f"a width of {width} is not divisible by {head_count} heads")
    return width // head_count
