"""The schema of tokenizer_config.json: the keys that affect token ids, with the defaults of transformers."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from tokenizers import AddedToken

MAX_SENTINEL_COUNT = 10_000
# The order in which transformers assigns ids to the special tokens that the vocabulary lacks.
SPECIAL_TOKEN_KEYS = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")

type TokenIdKey = Annotated[int, BeforeValidator(int)]  # the keys of a JSON object are strings


class TokenSetting(BaseModel):
    """A serialized `AddedToken`."""

    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool | None = None
    special: bool = False

    def __str__(self) -> str:
        return self.content

    def build_token(self, *, is_special: bool = False) -> AddedToken:
        options: dict[str, Any] = self.model_dump(exclude_none=True) | {"special": self.special or is_special}
        return AddedToken(**options)


class TokenizerSettings(BaseModel):
    """Any other key that ends in `_token`, such as `mask_token`, names a special token, and is in `model_extra`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str | TokenSetting | None]

    tokenizer_class: str | None = None
    model_input_names: list[str] | None = None

    chat_template: Any = None  # a malformed one is ignored, because the model runs without it

    add_bos_token: bool | None = None  # this and the next apply only without tokenizer.json
    add_eos_token: bool | None = None
    add_prefix_space: bool | None = None
    legacy: bool | None = None  # Llama: prepend a space after every special token, not only at the start
    do_lower_case: bool = True
    strip_accents: bool | None = None
    tokenize_chinese_chars: bool = True
    extra_ids: int = Field(100, ge=0, le=MAX_SENTINEL_COUNT)  # T5: the number of `<extra_id_N>` tokens

    added_tokens_decoder: dict[TokenIdKey, TokenSetting] | None = None
    extra_special_tokens: list[str | TokenSetting] | dict[str, str | TokenSetting] | None = None
    additional_special_tokens: list[str | TokenSetting] | None = None  # the legacy key for `extra_special_tokens`

    @model_validator(mode="before")
    @classmethod
    def select_keys(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Drop the keys that affect no id."""
        return {
            key: value
            for key, value in settings.items()
            if key in cls.model_fields or (key.endswith("_token") and not isinstance(value, bool))
        }

    def get_named_tokens(self, defaults: dict[str, str]) -> dict[str, str | TokenSetting]:
        """Return the special tokens by key, in the order of their ids. A null value removes the default."""
        tokens = dict.fromkeys(SPECIAL_TOKEN_KEYS) | defaults | (self.model_extra or {})
        if isinstance(self.extra_special_tokens, dict):
            tokens |= self.extra_special_tokens
        return {key: token for key, token in tokens.items() if token}

    def build_template(self, defaults: dict[str, str]) -> tuple[str, ...]:
        """Return `$A`, the text, between the keys of the special tokens that the settings add to it."""
        named_tokens = self.get_named_tokens(defaults)
        prefix = ["bos_token"] if self.add_bos_token and "bos_token" in named_tokens else []
        suffix = ["eos_token"] if self.add_eos_token and "eos_token" in named_tokens else []
        return (*prefix, "$A", *suffix)

    def list_unnamed_tokens(self) -> list[str | TokenSetting]:
        if isinstance(self.extra_special_tokens, list) and self.extra_special_tokens:
            return self.extra_special_tokens
        return self.additional_special_tokens or []
