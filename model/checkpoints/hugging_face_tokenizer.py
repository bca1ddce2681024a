"""Reading the tokenizer of a Hugging Face checkpoint: tokenizer.json or its predecessors, and their settings."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt, RootModel

from ..tokenization.settings import TokenizerSettings, TokenSetting
from ..tokenization.tokenizer_classes import (
    GENERIC_CLASS_NAME,
    TOKENIZER_CLASSES,
    TokenizerClass,
    configure_vocabulary,
    find_separator_id,
    find_vocabulary_filename,
    is_class_compatible,
)
from ..tokenization.vocabulary import Vocabulary
from ..tokenization.vocabulary_files import (
    BPE_IDS_FILENAME,
    BPE_MERGES_FILENAME,
    WORD_PIECE_FILENAME,
    read_byte_level_vocabulary,
    read_word_piece_vocabulary,
)
from .architectures.base import Architecture
from .chat_template_files import read_chat_template
from .errors import build_invalid_setting_error, build_unsupported_setting_error
from .files import (
    TOKENIZER_FILENAME,
    convert_read_errors,
    parse_settings,
    read_json,
    read_optional_json,
    read_vocabulary,
)
from .validation import check_fixed_settings

CONFIG_FILENAME = "tokenizer_config.json"
SPECIAL_TOKENS_FILENAME = "special_tokens_map.json"
ADDED_TOKENS_FILENAME = "added_tokens.json"

FIXED_TOKENIZER_SETTINGS: dict[str, Any] = {
    "split_special_tokens": False,
    "fix_mistral_regex": False,
    "fast_tokenizer_files": None,
    "init_inputs": [],
}


def read_tokenizer(directory: Path, architecture: Architecture) -> tuple[Vocabulary, int | None]:
    """Return the vocabulary with its mask id, and the id of the token that separates a pair of texts, if any."""
    content = read_optional_json(directory / CONFIG_FILENAME)
    class_name, settings = check_tokenizer_config(content, architecture), _read_settings(directory, content)
    path = _find_vocabulary_path(directory, class_name)
    vocabulary = _read_vocabulary_path(path)
    tokenizer_class = _select_class(class_name, vocabulary)
    has_pipeline = path.name == TOKENIZER_FILENAME
    if not has_pipeline and not tokenizer_class.template:
        tokenizer_class = replace(tokenizer_class, template=settings.build_template(tokenizer_class.default_tokens))
    # With no settings, the class's defaults could contradict tokenizer.json: BERT's would lowercase a cased model.
    is_configured = (
        not has_pipeline or architecture.tokenizer_class is not None or (directory / CONFIG_FILENAME).exists()
    )
    if is_configured and not is_class_compatible(tokenizer_class, vocabulary):
        reason = f"the class does not match tokenizer.json. Set it to {GENERIC_CLASS_NAME}"
        raise build_invalid_setting_error("tokenizer_class", reason, CONFIG_FILENAME)

    added_tokens = settings.added_tokens_decoder
    if added_tokens is None:
        added_tokens = _read_legacy_added_tokens(directory, settings)
    if is_configured or added_tokens or settings.model_fields_set:
        applied_class = tokenizer_class if is_configured else TOKENIZER_CLASSES[GENERIC_CLASS_NAME]
        with convert_read_errors(path):
            vocabulary = configure_vocabulary(vocabulary, applied_class, settings, added_tokens)
        _check_added_token_ids(vocabulary, added_tokens, is_legacy=settings.added_tokens_decoder is None)

    mask_token = settings.get_named_tokens(tokenizer_class.default_tokens).get("mask_token", "[MASK]")
    mask_id = vocabulary.find_token_id(str(mask_token))
    special_tokens = settings.get_named_tokens(tokenizer_class.default_tokens if is_configured else {})
    chat_template = read_chat_template(directory, settings.chat_template, special_tokens)
    vocabulary = replace(vocabulary, mask_id=mask_id, chat_template=chat_template)
    return vocabulary, find_separator_id(vocabulary, tokenizer_class, settings)


def check_tokenizer_config(content: dict[str, Any], architecture: Architecture) -> str:
    """Validate `content`, that of tokenizer_config.json, without a vocabulary. Return the name of the class."""
    declared_class_name = _parse_config(content).tokenizer_class or architecture.tokenizer_class
    class_name = architecture.select_tokenizer_class(declared_class_name)
    if class_name.removesuffix("Fast") not in TOKENIZER_CLASSES:
        raise build_unsupported_setting_error("tokenizer_class", class_name, list(TOKENIZER_CLASSES))
    return class_name


def _parse_config(content: dict[str, Any]) -> TokenizerSettings:
    check_fixed_settings(content, FIXED_TOKENIZER_SETTINGS)
    return parse_settings(TokenizerSettings, content, CONFIG_FILENAME)


def _find_vocabulary_path(directory: Path, class_name: str) -> Path:
    """Return the path of tokenizer.json, unless only the class's older file exists."""
    path, legacy_filename = directory / TOKENIZER_FILENAME, find_vocabulary_filename(class_name)
    if legacy_filename and not path.exists() and (directory / legacy_filename).exists():
        return directory / legacy_filename
    return path


def _read_vocabulary_path(path: Path) -> Vocabulary:
    if path.name == WORD_PIECE_FILENAME:
        with convert_read_errors(path):
            return read_word_piece_vocabulary(path)
    if path.name == BPE_IDS_FILENAME:
        ids, merges_path = _parse_token_ids(read_json(path), path.name), path.with_name(BPE_MERGES_FILENAME)
        with convert_read_errors(merges_path):
            return read_byte_level_vocabulary(ids, merges_path)
    return read_vocabulary(path.parent)


def _parse_token_ids(content: dict[str, Any], filename: str) -> dict[str, int]:
    return parse_settings(RootModel[dict[str, NonNegativeInt]], content, filename).root


def _read_settings(directory: Path, content: dict[str, Any]) -> TokenizerSettings:
    """As in transformers, special_tokens_map.json takes precedence, and applies only without `added_tokens_decoder`."""
    settings = _parse_config(content)
    if settings.added_tokens_decoder is not None:
        return settings
    overrides = read_optional_json(directory / SPECIAL_TOKENS_FILENAME)
    return parse_settings(TokenizerSettings, content | overrides, SPECIAL_TOKENS_FILENAME)


def _select_class(class_name: str, vocabulary: Vocabulary) -> TokenizerClass:
    name = class_name.removesuffix("Fast")
    if name == "LlamaTokenizer" and vocabulary.is_byte_level:  # transformers corrects this common mislabeling too
        name = GENERIC_CLASS_NAME
    return TOKENIZER_CLASSES[name]


def _read_legacy_added_tokens(directory: Path, settings: TokenizerSettings) -> dict[int, TokenSetting]:
    ids = _parse_token_ids(read_optional_json(directory / ADDED_TOKENS_FILENAME), ADDED_TOKENS_FILENAME)
    special_tokens = {*map(str, settings.get_named_tokens({}).values()), *map(str, settings.list_unnamed_tokens())}
    return {token_id: TokenSetting(content=token, special=token in special_tokens) for token, token_id in ids.items()}


def _check_added_token_ids(vocabulary: Vocabulary, added_tokens: dict[int, TokenSetting], *, is_legacy: bool) -> None:
    """The tokenizers library assigns consecutive ids. Any other declared id would select the wrong embedding."""
    for declared_id, token in added_tokens.items():
        if (actual_id := vocabulary.find_token_id(token.content)) != declared_id:
            reason = f"{token} is declared with id {declared_id}, but the tokenizer gives it id {actual_id}"
            if is_legacy:
                raise build_invalid_setting_error(token.content, reason, ADDED_TOKENS_FILENAME)
            raise build_invalid_setting_error("added_tokens_decoder", reason, CONFIG_FILENAME)
