"""The files beside tokenizer.json give `AutoTokenizer`'s ids, or an error that names the key."""

import inspect
import json

import pytest
import transformers
from tokenizers import Tokenizer

from streamglass.model import Refusal
from streamglass.model.checkpoints.loader import inspect_checkpoint
from streamglass.model.checkpoints.revision import compute_revision
from streamglass.model.tokenization.settings import TokenizerSettings
from streamglass.model.tokenization.tokenizer_classes import TOKENIZER_CLASSES
from tests.support.random_checkpoints import replace_tokenizer_file, update_json_file

TEXTS = [
    "The cat sat on the mat",
    "the capital of France is Paris 1789.",
    " I like Café 猫猫 café",
    "the <new> cat<new>sat <NEW> a<other>",
    "a<s>the</s> cat<|endoftext|>the [PAD] [MASK] <extra_id_1> <extra_id_7> it",
]
HARD_TEXTS = [
    "猫在沙发上 🙂 sofà",
    "“curly” it’s a\u00a0b\tc\nd ",
    "the the the the",
    "</script><img src=x onerror=alert(1)> {{7*7}} <b> =1+1",
    "שלום עולם مرحبا",
    "a <|endoftext|> [MASK] </s> b",
]
CLASS_NAMES = {
    "gpt2": "GPT2Tokenizer",
    "gpt_neox": "GPTNeoXTokenizer",
    "llama": "LlamaTokenizer",
    "qwen2": "Qwen2Tokenizer",
    "bert": "BertTokenizer",
    "t5": "T5Tokenizer",
}
# Each is tried with every class, because a class must also ignore what it ignores in transformers.
SETTING_VARIANTS = [
    {},
    {"tokenizer_class": None},
    {"tokenizer_class": None, "add_prefix_space": False, "do_lower_case": False},
    {"tokenizer_class": "PreTrainedTokenizerFast", "add_prefix_space": True, "do_lower_case": False},
    *(
        {key: value}
        for key in ("add_prefix_space", "legacy", "do_lower_case", "strip_accents")
        for value in (True, False)
    ),
    {"do_lower_case": False, "strip_accents": True},
    {"tokenize_chinese_chars": False},
    {"add_bos_token": True, "add_eos_token": True},
    {"add_bos_token": False},
    {"extra_ids": 2},
    {"model_max_length": 4, "padding_side": "left", "clean_up_tokenization_spaces": True},
    *({key: "<new>"} for key in ("bos_token", "eos_token", "pad_token", "cls_token", "sep_token", "image_token")),
    {"unk_token": "a"},
    {"mask_token": "<new>", "bos_token": "<other>"},
    {"mask_token": {"__type": "AddedToken", "content": "<new>", "lstrip": True, "normalized": False}},
    {"additional_special_tokens": ["<other>", "<new>"]},
    {"extra_special_tokens": ["<new>"]},
    {"extra_special_tokens": {"image_token": "<new>"}},
]


def write_json(path, content):
    path.write_text(json.dumps(content))


def count_tokens(directory):
    return Tokenizer.from_file(str(directory / "tokenizer.json")).get_vocab_size()


def assert_ids_match_auto_tokenizer(directory, texts=TEXTS):
    vocabulary, reference = (
        inspect_checkpoint(directory).vocabulary,
        transformers.AutoTokenizer.from_pretrained(directory),
    )
    for text in texts:
        assert vocabulary.encode(text) == reference(text)["input_ids"], reference.init_kwargs


@pytest.fixture(params=CLASS_NAMES)
def directory_and_settings(request, copy_checkpoint):
    """A checkpoint with spare embedding rows, and a minimal tokenizer_config.json for it."""
    return copy_checkpoint(request.param, vocab_size=600), {"tokenizer_class": CLASS_NAMES[request.param]}


def test_tokenizer_settings_match_auto_tokenizer(directory_and_settings):
    directory, settings = directory_and_settings
    for variant in SETTING_VARIANTS:
        write_json(directory / "tokenizer_config.json", settings | variant)
        assert_ids_match_auto_tokenizer(directory)


@pytest.mark.parametrize("model_type", ["gpt2", "qwen2", "bert"])
def test_vocabulary_files_match_auto_tokenizer(copy_checkpoint, model_type):
    directory = copy_checkpoint(model_type, vocab_size=600)
    replace_tokenizer_file(directory)
    assert_ids_match_auto_tokenizer(directory, HARD_TEXTS)
    for variant in SETTING_VARIANTS:
        if variant.get("tokenizer_class") != "PreTrainedTokenizerFast":  # it reads only tokenizer.json
            write_json(directory / "tokenizer_config.json", {"tokenizer_class": CLASS_NAMES[model_type]} | variant)
            assert_ids_match_auto_tokenizer(directory)


@pytest.mark.parametrize(("model_type", "filename"), [("bert", "vocab.txt"), ("gpt2", "merges.txt")])
def test_vocabulary_file_saved_on_windows_gives_same_tokenizer(copy_checkpoint, model_type, filename):
    path = copy_checkpoint(model_type) / filename
    replace_tokenizer_file(path.parent)
    expected_json, revision = (
        inspect_checkpoint(path.parent).vocabulary.tokenizer.to_str(),
        compute_revision(path.parent),
    )
    path.write_text(path.read_text("utf-8") + "\n\n", "utf-8-sig", newline="\r\n")
    assert inspect_checkpoint(path.parent).vocabulary.tokenizer.to_str() == expected_json
    assert compute_revision(path.parent) != revision


@pytest.mark.parametrize(
    ("model_type", "filename", "content", "message"),
    [
        ("bert", "vocab.txt", b"", r"vocab.txt cannot be read \(it lacks the unknown token \[UNK\]"),
        ("bert", "vocab.txt", b"caf\xe9", "vocab.txt cannot be read"),
        ("gpt2", "vocab.json", b'{"a": -1}', "“a” in vocab.json is invalid"),
        ("gpt2", "merges.txt", b"#version: 0.2\nx y z", r"merges.txt cannot be read \(line 2 "),
        ("gpt2", "merges.txt", None, "has no merges.txt"),
    ],
)
def test_loader_names_invalid_vocabulary_file(copy_checkpoint, model_type, filename, content, message):
    path = copy_checkpoint(model_type) / filename
    replace_tokenizer_file(path.parent)
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(Refusal, match=message):
        inspect_checkpoint(path.parent)


@pytest.mark.parametrize("class_override", [{}, {"tokenizer_class": "TokenizersBackend"}], ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"special": True}, {"lstrip": True, "rstrip": True}, {"single_word": True}], ids=str
)
def test_added_token_in_tokenizer_config_matches_auto_tokenizer(directory_and_settings, options, class_override):
    directory, settings = directory_and_settings
    added_tokens = {count_tokens(directory): {"content": "<new>"} | options}
    write_json(directory / "tokenizer_config.json", settings | class_override | {"added_tokens_decoder": added_tokens})
    assert_ids_match_auto_tokenizer(directory)


@pytest.mark.parametrize(
    ("model_type", "class_name"),
    [("mistral", "LlamaTokenizer"), ("qwen3", None), ("qwen3", "PreTrainedTokenizerFast")],
)
def test_class_selection_matches_auto_tokenizer(copy_checkpoint, model_type, class_name):
    directory = copy_checkpoint(model_type)
    write_json(directory / "tokenizer_config.json", {"tokenizer_class": class_name, "legacy": True})
    assert_ids_match_auto_tokenizer(directory)


def test_legacy_token_files_match_auto_tokenizer(directory_and_settings):
    directory, settings = directory_and_settings
    write_json(directory / "tokenizer_config.json", settings | {"pad_token": "<unused>"})
    write_json(directory / "added_tokens.json", {"<new>": count_tokens(directory)})
    write_json(directory / "special_tokens_map.json", {"pad_token": {"content": "<other>", "lstrip": True}})
    assert_ids_match_auto_tokenizer(directory)


def test_tokenizer_saved_by_transformers_matches_auto_tokenizer(directory_and_settings):
    directory, settings = directory_and_settings
    write_json(directory / "tokenizer_config.json", settings)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory, add_prefix_space=True, do_lower_case=False)
    tokenizer.add_tokens(["<new>"])
    tokenizer.save_pretrained(directory)
    assert_ids_match_auto_tokenizer(directory)


@pytest.mark.parametrize("class_name", CLASS_NAMES.values())
def test_every_tokenizer_parameter_is_honored_or_listed_as_inert(class_name):
    parameters = inspect.signature(getattr(transformers, class_name).__init__).parameters
    from_tokenizer_file = {"vocab", "merges", "_spm_precompiled_charsmap"}
    inert_keys = {
        "trim_offsets",
        "self",
        "kwargs",
        "errors",
        "clean_up_tokenization_spaces",
        "use_default_system_prompt",
    }
    option_keys = {key for key in parameters if not key.endswith("_token")}
    assert option_keys - TokenizerSettings.model_fields.keys() - from_tokenizer_file - inert_keys == set()
    default_tokens = {
        key: parameters[key].default for key in parameters.keys() - option_keys if parameters[key].default
    }
    assert TOKENIZER_CLASSES[class_name].default_tokens == default_tokens


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("split_special_tokens", True),
        ("fix_mistral_regex", True),
        ("fast_tokenizer_files", ["tokenizer.4.0.json"]),
        ("tokenizer_class", "BertJapaneseTokenizer"),
        ("tokenizer_class", "GPT2Tokenizer"),
        ("do_lower_case", "false"),
        ("extra_ids", 10**9),
        ("mask_token", 5),
        ("added_tokens_decoder", {"5000": {"content": "<new>"}}),
        ("added_tokens_decoder", {"first": {"content": "<new>"}}),
    ],
)
def test_loader_names_unsupported_or_invalid_tokenizer_setting(copy_checkpoint, key, value):
    directory = copy_checkpoint("bert")
    write_json(directory / "tokenizer_config.json", {key: value})
    with pytest.raises(Refusal, match=f"“{key}"):
        inspect_checkpoint(directory)


def test_cased_tokenizer_without_settings_stays_cased(copy_checkpoint):
    path = copy_checkpoint("bert") / "tokenizer.json"
    update_json_file(path, normalizer=json.loads(path.read_bytes())["normalizer"] | {"lowercase": False})
    assert inspect_checkpoint(path.parent).vocabulary.encode("The") == Tokenizer.from_file(str(path)).encode("The").ids


def test_bpe_dropout_is_disabled(copy_checkpoint):
    path = copy_checkpoint("gpt2") / "tokenizer.json"
    update_json_file(path, model=json.loads(path.read_bytes())["model"] | {"dropout": 0.9})
    expected_ids = transformers.AutoTokenizer.from_pretrained(path.parent)(TEXTS[0])["input_ids"]
    assert inspect_checkpoint(path.parent).vocabulary.encode(TEXTS[0]) == expected_ids
