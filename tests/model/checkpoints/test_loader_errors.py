"""An unsupported or corrupt checkpoint raises an error that names the cause, before loading weights if possible."""

import json
from contextlib import suppress

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from streamglass.model import Refusal
from streamglass.model.checkpoints.loader import load_checkpoint, read_config
from tests.support.random_checkpoints import MODEL_TYPES, update_json_file

# One model type per checkpoint format, with the stored name of one of its matrices.
MATRIX_NAMES = {"gpt2": "transformer.h.1.mlp.c_fc.weight", "native": "decoder.1.ffn.up.weight"}
INDEX_FILENAME = "model.safetensors.index.json"
FUZZ_VALUES = [None, True, -1, 0, 3, 2.5, 10**30, float("nan"), "", "2", [], [[1]], {}, {"a": 1}]
FILE_CORRUPTIONS = {
    "missing": lambda path: path.unlink(),
    "directory": lambda path: (path.unlink(), path.mkdir()),
    "empty": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "JSON array": lambda path: path.write_bytes(b"[]"),
    "deeply nested": lambda path: path.write_bytes(b"[" * 100_000),
    "binary": lambda path: path.write_bytes(bytes(range(256))),
    "Git LFS pointer": lambda path: path.write_bytes(b"version https://git-lfs.github.com/spec/v1\nsize 548105171\n"),
}


def assert_rejected(directory, *expected_substrings):
    for read_checkpoint in (read_config, lambda directory: load_checkpoint(directory, "x")):
        with pytest.raises(Refusal) as error:
            read_checkpoint(directory)
        assert all(substring in str(error.value) for substring in expected_substrings), error.value
        assert str(directory) not in str(error.value)  # the API returns the message, so it must not reveal paths


def modify_tensors(directory, mutate_tensors):
    tensors = load_file(directory / "model.safetensors")
    mutate_tensors(tensors)
    save_file(tensors, directory / "model.safetensors")


@pytest.mark.parametrize(
    ("model_type", "setting", "value", "expected_substring"),
    [
        ("gpt2", "model_type", "mamba", "mamba"),
        ("gpt2", "model_type", None, "null"),
        ("gpt2", "activation_function", "quick_gelu", "quick_gelu"),
        ("gpt2", "scale_attn_by_inverse_layer_idx", True, "true"),
        ("gpt2", "add_cross_attention", True, "true"),
        ("gpt2", "pruned_heads", {"0": [1]}, "[1]"),
        ("llama", "quantization_config", {"quant_method": "gptq"}, "gptq"),
        ("llama", "rope_scaling", {"type": "longrope", "factor": 2.0}, "longrope"),
        ("llama", "rope_parameters", {"rope_type": "proportional"}, "proportional"),
        ("llama", "rope_interleaved", True, "true"),
        ("llama", "partial_rotary_factor", 0.5, "0.5"),
        ("llama", "sliding_window", 128, "128"),
        ("llama", "is_causal", False, "false"),
        ("llama", "hidden_act", "relu2", "relu2"),
        ("mistral", "layer_types", ["full_attention"], "num_hidden_layers"),
        ("qwen3", "layer_types", ["full_attention", "chunked_attention"], "chunked_attention"),
        ("qwen2", "layer_types", ["full_attention", "sliding_attention"], "sliding_attention"),
        ("bert", "position_embedding_type", "relative_key", "relative_key"),
        ("bert", "is_decoder", True, "true"),
        ("t5", "dense_act_fn", "mish", "mish"),
        ("t5", "is_causal", False, "false"),
        ("t5", "is_encoder_decoder", False, "false"),
        ("t5", "scale_decoder_outputs", None, "boolean"),
        ("gpt2", "is_causal", None, "null"),
        ("gpt2", "num_attention_heads", "4", "integer"),
        ("gpt2", "transformers_weights", "other.safetensors", "other.safetensors"),
        ("llama", "per_layer_config", {"1": {"hidden_act": "relu"}}, "relu"),
        ("llama", "layer_types", ["full_attention", "sliding_attention"], "sliding_attention"),
        ("qwen2", "architectures", ["Qwen2ForRewardModel"], "Qwen2ForRewardModel"),
        ("gpt2", "n_layer", "2", "integer"),
        ("gpt2", "n_layer", True, "integer"),
        ("gpt2", "n_head", 0, "greater than 0"),
        ("gpt2", "tie_word_embeddings", "false", "boolean"),
        ("llama", "rms_norm_eps", float("nan"), "finite"),
        ("native", "format_version", 2, "1"),
    ],
)
def test_loader_names_unsupported_or_invalid_setting(copy_checkpoint, model_type, setting, value, expected_substring):
    directory = copy_checkpoint(model_type)
    update_json_file(directory / "config.json", **{setting: value})
    assert_rejected(directory, f"“{setting}”", expected_substring)


@pytest.mark.parametrize(
    ("model_type", "updates", "expected_substring"),
    [
        ("gpt2", {"n_head": 5}, "32 is not divisible by 5 heads"),
        ("gpt2", {"n_layer": 10**9}, "1 to 1024 blocks"),
        ("gpt2", {"n_layer": 3}, "no tensor h.2.ln_1.weight"),
        ("gpt2", {"n_layer": 1}, "unexpected tensor transformer.h.1."),
        ("gpt2", {"n_positions": 1024}, "has shape 512×32, but config.json requires 1024×32"),
        ("gpt2", {"tie_word_embeddings": False}, "no tensor lm_head.weight"),
        ("llama", {"num_key_value_heads": 3}, "divisible by the number of key/value heads"),
        ("llama", {"head_dim": 7}, "even head width"),
        ("llama", {"rope_scaling": {"rope_type": "llama3", "factor": 8.0}}, "rope_scaling.low_freq_factor"),
        ("llama", {"rope_scaling": {"rope_type": "yarn", "beta_fast": 1, "beta_slow": 2}}, "low-frequency limit"),
        ("llama", {"rope_scaling": {"rope_type": "yarn", "rope_theta": 1}}, "base above 1"),
        ("gpt_neox", {"rope_parameters": {"partial_rotary_factor": 0.4}}, "even number of columns"),
        ("gpt_neox", {"rope_parameters": {}, "rotary_pct": 1e308}, "rotary_pct"),
        ("qwen3", {"sliding_window": -1}, "at least 1 token"),
        ("qwen2", {"model_type": "llama", "architectures": ["LlamaForCausalLM"]}, "k_proj.bias"),
        ("t5", {"relative_attention_max_distance": 16}, "position buckets"),
        ("t5", {"is_gated_act": True}, "wi_0"),
        ("native", {"start_token": None}, "start token"),
        ("native", {"end_tokens": [99]}, "no token 99"),
    ],
)
def test_loader_rejects_inconsistent_config(copy_checkpoint, model_type, updates, expected_substring):
    directory = copy_checkpoint(model_type)
    update_json_file(directory / "config.json", **updates)
    assert_rejected(directory, expected_substring)


@pytest.mark.parametrize(
    ("updates", "expected_substring"),
    [
        ({"kv_heads": 0}, "kv_heads"),
        ({"encoder_blocks": 0, "decoder_blocks": 0}, "blocks"),
        ({"decoder_blocks": 1}, "unexpected tensor decoder.1."),
        ({"norm": "batch"}, "config.norm"),
        ({"experts": 8}, "config.experts"),
        ({"rope_scaling": {"method": "yarn", "factor": 2, "trained_tokens": 8, "shift": 1}}, "shift"),
        ({"parallel_blocks": True, "pre_norm": False}, "require pre-norm"),
    ],
)
def test_loader_rejects_invalid_native_config(copy_checkpoint, updates, expected_substring):
    path = copy_checkpoint("native") / "config.json"
    update_json_file(path, config=json.loads(path.read_bytes())["config"] | updates)
    assert_rejected(path.parent, expected_substring)


@pytest.mark.parametrize("model_type", [*MODEL_TYPES, "native"])
def test_loader_rejects_fuzzed_setting_or_returns_runnable_model(copy_checkpoint, model_type):
    path = copy_checkpoint(model_type) / "config.json"
    settings = json.loads(path.read_bytes())
    native_config = settings.get("config", {})
    variants = [settings | {key: value} for key in settings for value in FUZZ_VALUES]
    variants += [settings | {"config": native_config | {key: value}} for key in native_config for value in FUZZ_VALUES]
    accepted_configs = set()
    for variant in variants:
        path.write_text(json.dumps(variant))
        with suppress(Refusal):
            if (config := read_config(path.parent)) not in accepted_configs:
                accepted_configs.add(config)
                assert np.isfinite(load_checkpoint(path.parent, "x").run("a b")["probs"]).all()
    assert accepted_configs


@pytest.mark.parametrize("model_type", MATRIX_NAMES)
@pytest.mark.parametrize("filename", ["config.json", "tokenizer.json", "model.safetensors"])
@pytest.mark.parametrize("corruption", FILE_CORRUPTIONS)
def test_loader_names_corrupt_file(copy_checkpoint, model_type, filename, corruption):
    directory = copy_checkpoint(model_type)
    FILE_CORRUPTIONS[corruption](directory / filename)
    assert_rejected(directory, filename)


def test_loader_rejects_missing_directory(tmp_path):
    assert_rejected(tmp_path / "missing", "config.json")


def test_loader_rejects_pickle_weights(copy_checkpoint):
    directory = copy_checkpoint("gpt2")
    (directory / "model.safetensors").rename(directory / "pytorch_model.bin")
    assert_rejected(directory, "pytorch_model.bin", "pickle")


def test_loader_rejects_bert_without_its_declared_masked_language_model_head(copy_checkpoint):
    directory = copy_checkpoint("bert", base_model_only=True)
    update_json_file(directory / "config.json", architectures=["BertForMaskedLM"])
    assert_rejected(directory, "masked-language-model head")


@pytest.mark.parametrize(
    ("model_type", "class_name"),
    [
        ("gpt2", "GPT2ForSequenceClassification"),
        ("gpt2", "GPT2ForTokenClassification"),
        ("gpt2", "GPT2ForQuestionAnswering"),
        ("llama", "LlamaForSequenceClassification"),
        ("qwen2", "Qwen2ForTokenClassification"),
        ("bert", "BertForMultipleChoice"),
        ("t5", "T5ForSequenceClassification"),
    ],
)
def test_loader_names_classifier_head_whether_or_not_config_declares_it(copy_checkpoint, model_type, class_name):
    directory = copy_checkpoint(model_type, class_name=class_name, tie_word_embeddings=True)
    assert_rejected(directory, "“architectures”", class_name)
    update_json_file(directory / "config.json", removed_keys=["architectures"])
    assert_rejected(directory, "classification head")


def test_loader_rejects_unmerged_adapter(copy_checkpoint):
    directory = copy_checkpoint("llama")
    (directory / "adapter_config.json").write_text("{}")
    assert_rejected(directory, "adapter_config.json", "merge_and_unload")


@pytest.mark.parametrize("model_type", MATRIX_NAMES)
def test_loader_names_unsupported_tokenizer_version(copy_checkpoint, model_type):
    directory = copy_checkpoint(model_type)
    update_json_file(directory / "tokenizer.json", version="2.0")
    assert_rejected(directory, "tokenizer.json has format version 2.0, and only 1.0 is supported")


def test_loader_rejects_tensor_stored_with_and_without_compile_prefix(copy_checkpoint):
    directory, name = copy_checkpoint("gpt2"), MATRIX_NAMES["gpt2"]
    modify_tensors(directory, lambda tensors: tensors.update({f"_orig_mod.{name}": -tensors[name]}))
    assert_rejected(directory, "unexpected tensor", name)


def test_loader_rejects_tokenizer_larger_than_embedding_matrix(copy_checkpoint, get_shared_checkpoint):
    directory = copy_checkpoint("bert")
    (directory / "tokenizer.json").write_bytes((get_shared_checkpoint("gpt2") / "tokenizer.json").read_bytes())
    assert_rejected(directory, "The tokenizer has")


@pytest.mark.parametrize(
    "corrupt_file",
    [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-1])],
    ids=["missing", "truncated"],
)
def test_loader_names_corrupt_shard(copy_checkpoint, corrupt_file):
    shard_path = max(copy_checkpoint("gpt2", max_shard_size="20KB").glob("*.safetensors"))
    corrupt_file(shard_path)
    assert_rejected(shard_path.parent, shard_path.name)


@pytest.mark.parametrize("shard_name", ["../outside.safetensors", "{parent}/outside.safetensors", "..", ""])
def test_loader_rejects_shard_outside_directory(copy_checkpoint, shard_name):
    directory = copy_checkpoint("gpt2")
    outside_path = (directory / "model.safetensors").rename(directory.parent / "outside.safetensors")
    weight_map = dict.fromkeys(load_file(outside_path), shard_name.format(parent=directory.parent))
    (directory / INDEX_FILENAME).write_text(json.dumps({"weight_map": weight_map}))
    assert_rejected(directory, INDEX_FILENAME, "not a file in this directory")


@pytest.mark.parametrize("index", [{}, {"weight_map": []}, {"weight_map": {"a": 1}}])
def test_loader_names_malformed_shard_index(copy_checkpoint, index):
    directory = copy_checkpoint("gpt2", max_shard_size="20KB")
    (directory / INDEX_FILENAME).write_text(json.dumps(index))
    assert_rejected(directory, INDEX_FILENAME, "weight_map")


@pytest.mark.parametrize("model_type", MATRIX_NAMES)
@pytest.mark.parametrize(
    ("corrupt_tensor", "expected_substring"),
    [
        (lambda tensors, name: tensors.pop(name), "no tensor"),
        (lambda tensors, name: tensors.update({name: tensors[name].T.copy()}), "has shape"),
        (lambda tensors, name: tensors.update({name: tensors[name].astype(np.int8)}), "unsupported dtype I8"),
        (lambda tensors, name: tensors.update({f"{name}_scale": tensors[name].copy()}), "unexpected tensor"),
    ],
)
def test_loader_names_invalid_tensor(copy_checkpoint, model_type, corrupt_tensor, expected_substring):
    directory, name = copy_checkpoint(model_type), MATRIX_NAMES[model_type]
    modify_tensors(directory, lambda tensors: corrupt_tensor(tensors, name))
    assert_rejected(directory, name.removeprefix("transformer."), expected_substring)


@pytest.mark.parametrize("model_type", MATRIX_NAMES)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_loader_detects_non_finite_element_when_reading_weights(copy_checkpoint, model_type, value):
    directory, name = copy_checkpoint(model_type), MATRIX_NAMES[model_type]
    modify_tensors(directory, lambda tensors: tensors[name].put(50, value))
    read_config(directory)
    with pytest.raises(Refusal, match=f"{name} contains NaN or infinity"):
        load_checkpoint(directory, "x")


def test_loader_rejects_t5_with_different_embedding_matrix_per_stack(copy_checkpoint):
    directory, name = copy_checkpoint("t5"), "decoder.embed_tokens.weight"
    modify_tensors(directory, lambda tensors: tensors.update({name: -tensors["shared.weight"]}))
    assert_rejected(directory, name)
