"""Selecting the files of a hub model, and validating its settings before any weight is downloaded."""

import re
from collections.abc import Container
from pathlib import Path

from huggingface_hub import ModelInfo

from ...checkpoints import hugging_face_tokenizer as tokenizer_files
from ...checkpoints.chat_template_files import TEMPLATE_FILENAME
from ...checkpoints.files import GENERATION_FILENAME, PREPROCESSOR_FILENAME, TOKENIZER_FILENAME
from ...checkpoints.hugging_face import ADAPTER_FILENAME, ARCHITECTURES, build_adapter_error, parse_architecture
from ...checkpoints.loader import check_model_type
from ...checkpoints.native import NATIVE_MODEL_TYPE, parse_metadata
from ...checkpoints.stored_tensors import INDEX_FILENAME, WEIGHTS_FILENAME, list_shard_names, reject_pickle_files
from ...errors import Refusal
from ...tokenization.tokenizer_classes import find_vocabulary_filename
from ...tokenization.vocabulary_files import BPE_IDS_FILENAME, BPE_MERGES_FILENAME
from ...transformer.weight_shapes import count_parameters
from .names import HubName
from .records import HubModel
from .repository import Repository

MAX_LISTED_LANGUAGE_COUNT = 5
MAX_LICENSE_CHARACTERS = 80
OPTIONAL_FILENAMES = (
    GENERATION_FILENAME,
    tokenizer_files.CONFIG_FILENAME,
    tokenizer_files.SPECIAL_TOKENS_FILENAME,
    tokenizer_files.ADDED_TOKENS_FILENAME,
    TEMPLATE_FILENAME,
)


def look_up_model(name: HubName) -> HubModel:
    """Raise unless the listing, config.json and tokenizer_config.json of `name` describe a supported checkpoint."""
    repository = Repository(name)
    if ADAPTER_FILENAME in repository.file_sizes:
        raise build_adapter_error()
    settings = repository.fetch_json("config.json")
    if settings.get("auto_map") and settings.get("model_type") not in [*ARCHITECTURES]:
        raise Refusal(
            "remote_code",
            "{model} needs the Python code in its repository, which Streamglass never runs. Choose another model.",
            model=str(name),
        )
    check_model_type(settings)
    filenames = ["config.json", *(filename for filename in OPTIONAL_FILENAMES if filename in repository.file_sizes)]
    if settings["model_type"] == NATIVE_MODEL_TYPE:
        config = parse_metadata(settings).config
        filenames.append(TOKENIZER_FILENAME)
    else:
        architecture, config = parse_architecture(settings)
        if architecture.has_preprocessor:
            architecture.apply_preprocessor(config, repository.fetch_json(PREPROCESSOR_FILENAME))
            filenames.append(PREPROCESSOR_FILENAME)
        if config.token_stacks:
            has_settings = tokenizer_files.CONFIG_FILENAME in filenames
            tokenizer_settings = repository.fetch_json(tokenizer_files.CONFIG_FILENAME) if has_settings else {}
            class_name = tokenizer_files.check_tokenizer_config(tokenizer_settings, architecture)
            filenames += _list_vocabulary_filenames(repository.file_sizes, class_name)
    filenames += _list_weight_filenames(repository)
    for filename in filenames:
        repository.check_file(filename)
    license, languages = _read_card(repository.info)
    return HubModel(
        repo_id=repository.info.id,
        commit=repository.commit,
        file_sizes={filename: repository.file_sizes[filename] for filename in filenames},
        family=config.family,
        parameter_count=count_parameters(config),
        license=license,
        languages=languages,
        is_private=bool(repository.info.private),
    )


def _list_vocabulary_filenames(available_filenames: Container[str], class_name: str) -> list[str]:
    filename = find_vocabulary_filename(class_name)
    if TOKENIZER_FILENAME in available_filenames or filename is None or filename not in available_filenames:
        return [TOKENIZER_FILENAME]
    return [filename, BPE_MERGES_FILENAME] if filename == BPE_IDS_FILENAME else [filename]


def _list_weight_filenames(repository: Repository) -> list[str]:
    if WEIGHTS_FILENAME not in repository.file_sizes:
        if INDEX_FILENAME in repository.file_sizes:
            shard_names = list_shard_names(repository.fetch_json(INDEX_FILENAME))
            reject_pickle_files(map(Path, shard_names))
            return [INDEX_FILENAME, *shard_names]
        reject_pickle_files(Path(filename) for filename in repository.file_sizes if "model" in filename)
    return [WEIGHTS_FILENAME]


def _read_card(info: ModelInfo) -> tuple[str, tuple[str, ...]]:
    """Return the license and the language codes. A model card may have any text, or a list, in either field."""
    card = vars(info.card_data) if info.card_data else {}
    licenses, languages = (
        [str(item) for item in (value if isinstance(value, list) else [value]) if item]
        for value in (card.get("license"), card.get("language"))
    )
    codes = tuple(language for language in languages if re.fullmatch("[a-z]{2,3}", language))
    is_multilingual = "multilingual" in languages or len(codes) > MAX_LISTED_LANGUAGE_COUNT
    return ", ".join(licenses)[:MAX_LICENSE_CHARACTERS], ("mul",) if is_multilingual else codes
