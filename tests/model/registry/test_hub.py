"""Models by name, from a mock hub on loopback."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants, hf_hub_download

from streamglass.model import Refusal, load
from streamglass.model.registry import download
from streamglass.model.registry.builtin.pretrained import get_checkpoint_directory
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.registry.hub.download import download_hub_model, resolve_model
from streamglass.model.registry.hub.names import HubName, match_hub_name
from streamglass.model.registry.hub.records import list_downloaded_models, list_records, remove_model
from streamglass.model.registry.memory import check_machine_memory
from tests.support.mock_hub import MAIN_COMMIT, download_in_process, use_mock_hub
from tests.support.random_checkpoints import replace_tokenizer_file, save_random_checkpoint, update_json_file

NAME, OTHER_COMMIT = "acme/tiny", "b" * 40


@pytest.fixture(scope="module")
def checkpoint_directory(tmp_path_factory):
    return save_random_checkpoint("gpt2", tmp_path_factory.mktemp("sharded"), max_shard_size="100KB")


@pytest.fixture
def hub(checkpoint_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "download_model", download_in_process)
    directory = shutil.copytree(checkpoint_directory, tmp_path / "repository")
    with use_mock_hub(directory, tmp_path / "cache", monkeypatch) as hub:
        yield hub


def pull_model(name):
    model = resolve_model(match_hub_name(name), check_machine_memory, should_refresh=True)
    list(download_hub_model(model, is_listed=True))
    return model


def list_requested_filenames(hub):
    return {path.rpartition("/")[2] for path in hub.request_paths if "/resolve/" in path}


def list_cached_filenames(tmp_path):
    return {path.name for path in tmp_path.glob("cache/*/snapshots/*/*")}


def write_file(filename, content, hub):
    (hub.directory / filename).write_text(json.dumps(content))


def update_config(hub, **settings):
    update_json_file(hub.directory / "config.json", **settings)


def replace_weights_with_pickle(hub):
    for path in hub.directory.glob("model*"):
        path.unlink()
    (hub.directory / "pytorch_model.bin").touch()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Qwen/Qwen3-0.6B\n", HubName("Qwen/Qwen3-0.6B")),
        ('"acme/tiny"', HubName(NAME)),
        ("acme/tiny@v1.0", HubName(NAME, "v1.0")),
        ("acme/tiny@refs/pr/3", HubName(NAME, "refs/pr/3")),
        ("https://huggingface.co/acme/tiny/", HubName(NAME)),
        ("huggingface.co/acme/tiny?library=transformers#usage", HubName(NAME)),
        ("https://hf.co/acme/tiny/tree/step1000", HubName(NAME, "step1000")),
        (f"https://huggingface.co/acme/tiny/blob/{OTHER_COMMIT}/config.json", HubName(NAME, OTHER_COMMIT)),
        *(
            (text, None)
            for text in ("", "tiny", "./tiny", "../tiny", "/acme/tiny", "a/b/c", "a/b@", "a--b/c", "a/b c", "é/b")
        ),
        ("https://example.org/acme/tiny", None),
        ("https://huggingface.co/datasets/acme/tiny", None),
    ],
)
def test_match_hub_name_accepts_pasted_forms(text, expected):
    assert match_hub_name(text) == expected


def test_load_downloads_only_required_files_and_then_needs_no_network(hub, tmp_path):
    replace_tokenizer_file(hub.directory)
    (hub.directory / "chat_template.jinja").write_text("{{ messages[0].content }}")
    expected_filenames = {path.name for path in hub.directory.iterdir()}
    assert len([filename for filename in expected_filenames if filename.endswith(".safetensors")]) > 1
    for filename in ("pytorch_model.bin", "modeling.py", "consolidated.safetensors", "README.md", "vocab.txt"):
        (hub.directory / filename).write_text("unused")
    model = load(NAME)
    assert model.id == f"{NAME}@{MAIN_COMMIT}"
    assert list_requested_filenames(hub) == list_cached_filenames(tmp_path) == expected_filenames
    assert np.array_equal(model.run("The cat")["logits"], load(hub.directory).run("The cat")["logits"])
    hub.request_paths.clear()
    assert [load(name).id for name in (NAME, "ACME/tiny@main", f"{NAME}@1234567", model.id)] == 4 * [model.id]
    assert hub.request_paths == []
    assert list_downloaded_models(must_be_listed=True) == []


def test_load_prefers_directory_and_never_sends_path_to_hub(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load(str(shutil.copytree(hub.directory, NAME))).id == "tiny"
    with pytest.raises(Refusal, match="No model has the id"):
        load(Path("acme/absent"))
    assert hub.request_paths == []


def test_load_reads_native_checkpoint_under_canonical_id(hub):
    hub.directory, hub.model_info = get_checkpoint_directory("tiny-bert"), {"id": "Acme/Renamed"}
    assert load(NAME).id == f"Acme/Renamed@{MAIN_COMMIT}"


def test_pull_follows_branch_and_keeps_earlier_commit(hub):
    hub.branches["early"] = "c" * 40
    assert pull_model(f"{NAME}@early").commit == "c" * 40
    assert load(NAME).id == f"{NAME}@{MAIN_COMMIT}"
    hub.branches["main"] = OTHER_COMMIT
    assert load(NAME).id == f"{NAME}@{MAIN_COMMIT}"
    assert pull_model(NAME).commit == OTHER_COMMIT
    hub.drops_connections = True
    assert pull_model(NAME).id == load(NAME).id == f"{NAME}@{OTHER_COMMIT}"
    assert load(f"{NAME}@{MAIN_COMMIT}").id == f"{NAME}@{MAIN_COMMIT}"


@pytest.mark.parametrize(
    ("configure_hub", "expected_code", "expected_substring"),
    [
        (lambda hub: vars(hub).update(error_status=401, error_code="RepoNotFound"), "hub_unknown_model", NAME),
        (lambda hub: vars(hub).update(error_status=404), "hub_unknown_model", NAME),
        (lambda hub: vars(hub).update(error_status=429), "download_rate_limited", "429"),
        (lambda hub: vars(hub).update(drops_connections=True), "download_failed", "connection"),
        (lambda hub: vars(hub).update(is_gated=True), "hub_gated", "HF_TOKEN"),
        (lambda hub: hub.branches.clear(), "hub_unknown_revision", "“main”"),
        (lambda hub: hub.model_info.update(id="../outside"), "download_not_a_hub", NAME),
        (lambda hub: (hub.directory / "config.json").unlink(), "hub_missing_file", "config.json"),
        (lambda hub: (hub.directory / "tokenizer.json").unlink(), "hub_missing_file", "tokenizer.json"),
        (replace_weights_with_pickle, "pickle_only", "pytorch_model.bin"),
        (partial(write_file, "config.json", []), "broken_file", "config.json"),
        (partial(write_file, "adapter_config.json", {}), "unmerged_adapter", "adapter"),
        (partial(write_file, "tokenizer_config.json", {"tokenizer_class": "Mine"}), "unsupported_setting", "Mine"),
        (partial(write_file, "model.safetensors.index.json", {"weight_map": {"a": "../b"}}), "bad_setting", "../b"),
        (partial(update_config, model_type="mamba"), "unsupported_setting", "mamba"),
        (partial(update_config, model_type="mine", auto_map={"AutoModel": "mine.Model"}), "remote_code", "never runs"),
        (partial(update_config, quantization_config={"bits": 4}), "unsupported_setting", "quantization_config"),
        (partial(update_config, n_embd=1 << 16, n_layer=1000), "memory_too_small", "GB"),
    ],
)
def test_load_names_cause_before_downloading_weights(hub, tmp_path, configure_hub, expected_code, expected_substring):
    configure_hub(hub)
    with pytest.raises(Refusal) as error:
        load(NAME)
    assert (error.value.code, expected_substring in str(error.value)) == (expected_code, True)
    assert not any(filename.endswith(".safetensors") for filename in list_requested_filenames(hub))
    assert not (tmp_path / "cache").exists()


def test_load_names_offline_mode_wrong_commit_and_full_disk(hub, monkeypatch):
    hub.served_commit = MAIN_COMMIT
    with pytest.raises(Refusal, match=f"serves commit {MAIN_COMMIT} instead of {OTHER_COMMIT}"):
        load(f"{NAME}@{OTHER_COMMIT}")
    full_disk = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full_disk)
    with pytest.raises(Refusal, match="GB of disk"):
        load(NAME)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(Refusal, match="HF_HUB_OFFLINE"):
        load(NAME)


def test_download_that_contradicts_its_config_is_deleted(hub, tmp_path):
    update_config(hub, n_layer=3)
    with pytest.raises(Refusal, match="has no tensor"):
        pull_model(NAME)
    assert (list_records(), list(tmp_path.glob("cache/*/blobs/*"))) == ([], [])


def test_removal_keeps_files_that_were_cached_before_or_belong_to_catalog(hub, tmp_path):
    hf_hub_download(NAME, "tokenizer.json", revision=MAIN_COMMIT)
    remove_model(pull_model(NAME))
    assert list_cached_filenames(tmp_path) == {"tokenizer.json"}
    assert len(list(tmp_path.glob("cache/*/blobs/*"))) == 1
    remove_model(pull_model(f"{CATALOG['gpt2'].repo_id}@{CATALOG['gpt2'].revision}"))
    assert (list_records(), list_cached_filenames(tmp_path)) == ([], {"config.json", "tokenizer.json"})
