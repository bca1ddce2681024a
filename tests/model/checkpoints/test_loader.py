"""Loading valid checkpoints: special tokens, file encodings, the native format, and memory use."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save_file

from streamglass.model import Refusal, load
from streamglass.model.checkpoints import stored_tensors
from streamglass.model.checkpoints.loader import inspect_checkpoint, read_config
from streamglass.model.checkpoints.native import save_checkpoint
from tests.support.random_checkpoints import update_json_file
from tests.support.random_models import ROPE_SCALINGS, build_random_model, build_small_config

VERSION_1_DIRECTORY = Path(__file__).parents[2] / "contract" / "fixtures" / "trained-model-v1"


def assert_models_equal(actual, expected):
    assert actual.config == expected.config
    assert_array_equal(actual.run("a b c")["probs"], expected.run("a b c")["probs"])


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def pad_header(path, byte_count):
    """Append `byte_count` spaces to a safetensors header, which shifts the offset of every tensor."""
    content = path.read_bytes()
    header_stop = 8 + int.from_bytes(content[:8], "little")
    header = content[8:header_stop] + b" " * byte_count
    path.write_bytes(len(header).to_bytes(8, "little") + header + content[header_stop:])


@pytest.mark.parametrize(
    ("model_type", "start_id", "end_ids", "mask_id"),
    [("gpt2", None, (0,), None), ("llama", None, (2,), None), ("bert", None, (), 4), ("t5", 0, (1,), None)],
)
def test_loader_sets_special_token_ids(copy_checkpoint, model_type, start_id, end_ids, mask_id):
    vocabulary = load(copy_checkpoint(model_type)).vocabulary
    assert (vocabulary.decoder_start_id, vocabulary.end_ids, vocabulary.mask_id) == (start_id, end_ids, mask_id)


def test_loader_prefers_generation_config_to_config(copy_checkpoint):
    directory = copy_checkpoint("t5")
    update_json_file(directory / "generation_config.json", eos_token_id=[5, 6], decoder_start_token_id=2)
    vocabulary = load(directory).vocabulary
    assert (vocabulary.decoder_start_id, vocabulary.end_ids) == (2, (5, 6))

    (directory / "generation_config.json").unlink()
    vocabulary = load(directory).vocabulary
    assert (vocabulary.decoder_start_id, vocabulary.end_ids) == (0, (1,))


def test_loader_omits_end_token_outside_vocabulary(copy_checkpoint):
    assert load(copy_checkpoint("gpt2", eos_token_id=50256)).vocabulary.end_ids == ()


@pytest.mark.parametrize("filename", ["tokenizer_config.json", "special_tokens_map.json"])
@pytest.mark.parametrize("token", ["[PAD]", {"content": "[PAD]", "lstrip": False}])
def test_loader_reads_custom_mask_token(copy_checkpoint, filename, token):
    directory = copy_checkpoint("bert")
    (directory / filename).write_text(json.dumps({"mask_token": token}))
    assert load(directory).vocabulary.mask_id == 0


@pytest.mark.parametrize("model_type", ["gpt2", "native"])
@pytest.mark.parametrize(
    ("filename", "encoding"),
    [("config.json", "utf-8-sig"), ("config.json", "utf-16"), ("tokenizer.json", "utf-8-sig")],
)
def test_loader_accepts_bom_and_crlf(copy_checkpoint, get_shared_checkpoint, model_type, filename, encoding):
    path = copy_checkpoint(model_type) / filename
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert_models_equal(load(path.parent), load(get_shared_checkpoint(model_type)))


def test_loader_accepts_bert_converted_from_tensorflow(copy_checkpoint, get_shared_checkpoint):
    path = copy_checkpoint("bert") / "model.safetensors"
    tensors = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
        for name, tensor in load_file(path).items()
    }
    unused_names = ["bert.pooler.dense.weight", "cls.seq_relationship.weight", "bert.embeddings.position_ids"]
    save_file(tensors | {name: np.arange(3) for name in unused_names}, path)
    assert_models_equal(load(path.parent), load(get_shared_checkpoint("bert")))


@pytest.mark.parametrize("model_type", ["gpt2", "llama", "bert", "t5"])
@pytest.mark.parametrize("module_depth", [0, 1], ids=["whole model", "submodules"])
def test_loader_accepts_weights_of_compiled_model(copy_checkpoint, get_shared_checkpoint, model_type, module_depth):
    path = copy_checkpoint(model_type) / "model.safetensors"

    def insert_prefix(name):
        parts = name.split(".")
        return ".".join([*parts[:module_depth], "_orig_mod", *parts[module_depth:]])

    save_file({insert_prefix(name): tensor for name, tensor in load_file(path).items()}, path)
    assert_models_equal(load(path.parent), load(get_shared_checkpoint(model_type)))


@pytest.mark.parametrize("family", ["encoder", "decoder", "encoder-decoder"])
def test_native_checkpoint_round_trips(tmp_path, family):
    model = build_random_model(build_small_config(family))
    save_checkpoint(model, tmp_path)
    assert_models_equal(load(tmp_path), model)
    assert load(tmp_path).references == model.references


def test_native_checkpoint_has_only_version_1_fields_unless_others_are_set(tmp_path):
    def save_config(config):
        save_checkpoint(build_random_model(config), tmp_path)
        assert load(tmp_path).config == config
        return json.loads((tmp_path / "config.json").read_bytes())["config"]

    version_1_fields = json.loads((VERSION_1_DIRECTORY / "config.json").read_bytes())["config"].keys()
    assert save_config(build_small_config()).keys() == version_1_fields
    fields = {"qk_norm": True, "parallel_blocks": True, "sliding_window": 3, "full_attention_blocks": (1,)}
    fields |= {"rope_width": 2, "rope_scaling": ROPE_SCALINGS[-1]}
    assert save_config(build_small_config(positions="rope", **fields)).keys() == version_1_fields | fields.keys()


def test_native_version_1_checkpoint_reproduces_recorded_logits():
    """Never regenerate this fixture: it represents users' saved models. A new format version gets its own."""
    model = load(VERSION_1_DIRECTORY)
    for case in json.loads((VERSION_1_DIRECTORY / "expected.json").read_text("utf-8")):
        run = model.run(case["text"], ablations=case["ablations"])
        assert run.token_ids["decoder"] == case["ids"]
        assert run["logits"][-1] == pytest.approx(case["logits"], abs=1e-4)


@pytest.mark.parametrize(
    ("model_type", "dtype", "padding_bytes"),
    [
        ("llama", "float32", 0),
        ("llama", "float32", 3),
        ("llama", "bfloat16", 0),
        ("llama", "float16", 0),
        ("gpt2", "float32", 3),
    ],
)
def test_loader_holds_one_aligned_copy_of_weights(copy_checkpoint, model_type, dtype, padding_bytes):
    directory = copy_checkpoint(model_type, dtype=dtype, hidden_size=128, num_hidden_layers=12)
    pad_header(directory / "model.safetensors", padding_bytes)
    model = load(directory)
    assert all(weight.flags.aligned and weight.dtype == np.float32 for weight in model.weights.values())
    weight_bytes = 4 * model.parameters
    assert measure_peak_bytes(lambda: load(directory)) < weight_bytes * 1.2
    assert measure_peak_bytes(lambda: read_config(directory)) < weight_bytes * 0.2


@pytest.mark.parametrize("model_type", ["t5", "gpt2"])
def test_loaded_weights_do_not_depend_on_chunk_size(get_shared_checkpoint, monkeypatch, model_type):
    expected_model = load(get_shared_checkpoint(model_type))
    monkeypatch.setattr(stored_tensors, "CHUNK_ELEMENT_COUNT", 0)
    monkeypatch.setattr(stored_tensors, "MIN_CHUNK_ROW_COUNT", 3)
    assert_models_equal(load(get_shared_checkpoint(model_type)), expected_model)


def test_file_truncated_after_validation_is_rejected(copy_checkpoint):
    directory = copy_checkpoint("native")
    steps = inspect_checkpoint(directory).load_in_steps("truncated")
    next(steps)
    (directory / "model.safetensors").write_bytes(b"")
    with pytest.raises(Refusal, match=r"model\.safetensors cannot be read"):
        list(steps)


def test_model_is_unaffected_by_truncating_its_file(copy_checkpoint, get_shared_checkpoint):
    directory = copy_checkpoint("native")
    model = load(directory)
    (directory / "model.safetensors").write_bytes(b"")
    assert_models_equal(model, load(get_shared_checkpoint("native")))
