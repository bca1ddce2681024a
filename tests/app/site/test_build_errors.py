"""What stops a build. No test here reaches the runtime, so none needs the network."""

import shutil
import sys

import pytest

from streamglass.app.lessons.course import find_lesson_files
from streamglass.app.site import downloads, models
from streamglass.app.site.builder import build_site
from streamglass.app.site.errors import BuildError
from streamglass.app.site.precomputation import check_lesson_experiments
from streamglass.app.site.worker.services import create_site_services
from streamglass.model import Refusal
from tests.app.helpers import LESSON_V1_PATH, run_failing_command
from tests.support.custom_lessons import HOMEWORK_SOURCE, write_lesson_files
from tests.support.random_checkpoints import update_json_file


@pytest.fixture
def model_directory(tmp_path):
    return shutil.copytree(LESSON_V1_PATH.with_name("trained-model-v1"), tmp_path / "models" / "mine")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "get_cache_directory", lambda: tmp_path)


def test_command_refuses_foreign_directory(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert "did not make it" in run_failing_command("build", str(tmp_path))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("index.html", "mine")]


def test_damaged_lesson_is_named(tmp_path):
    (tmp_path / "week-1.md").write_text(LESSON_V1_PATH.read_text("utf-8").replace("format: 1", "format: [1"), "utf-8")
    with pytest.raises(Refusal, match=r"week-1\.md"):
        build_site(tmp_path / "site", lesson_directory=tmp_path)
    assert not (tmp_path / "site").exists()


def test_lesson_that_needs_catalog_model_is_named(tmp_path):
    (tmp_path / "big.md").write_text(LESSON_V1_PATH.read_text("utf-8").replace("model: lesson", "model: gpt2"), "utf-8")
    with pytest.raises(Refusal, match=r"big\.md.*gpt2 is too large"):
        build_site(tmp_path / "site", lesson_directory=tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("decoder.1.self_attn", "decoder.9.self_attn", r"a\.md, the step on line 20\. .*“decoder\.9\.self_attn”"),
        ("model: tiny-gpt", "model: lesson", r"a\.md, the step on line 12\. The word “cat”"),
    ],
    ids=["sublayer", "word"],
)
def test_lesson_with_rejected_experiment_is_named_with_cause(tmp_path, old, new, message):
    write_lesson_files(tmp_path, {"a.md": HOMEWORK_SOURCE.replace(old, new)})
    with pytest.raises(Refusal, match=message):
        build_site(tmp_path / "site", lesson_directory=tmp_path)
    assert not (tmp_path / "site").exists()


def test_bundled_lessons_can_be_assigned_although_tries_name_catalog_models(tmp_path):
    write_lesson_files(tmp_path, {path.name: path.read_bytes() for path in find_lesson_files().values()})
    (tmp_path / "models").mkdir()
    services = create_site_services(tmp_path, [], tmp_path)
    check_lesson_experiments(services)
    assert len(services.course.custom_lessons) == len(find_lesson_files())


@pytest.mark.parametrize(
    ("damage_model", "cause"),
    [
        (lambda directory: (directory / "model.safetensors").write_bytes(b"cut"), "model.safetensors"),
        (lambda directory: (directory / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda directory: update_json_file(directory / "tokenizer.json", normalizer={"type": "Nmt"}), "Nmt"),
    ],
)
def test_damaged_model_is_named_with_cause(tmp_path, model_directory, damage_model, cause):
    damage_model(model_directory)
    with pytest.raises(BuildError, match=f"“mine”.*{cause}"):
        build_site(tmp_path / "site", model_directory=model_directory.parent)
    assert not (tmp_path / "site").exists()


def test_large_model_is_reported_and_listed_with_its_error(tmp_path, model_directory, monkeypatch):
    for module in (models, sys.modules[create_site_services.__module__]):
        monkeypatch.setattr(module, "MAX_PARAMETER_COUNT", 10)
    messages = []
    exported = models.export_models(model_directory.parent, tmp_path / "exported", messages.append)
    assert exported.files == {}
    assert "Omitting the model “mine”" in messages[0]
    with pytest.raises(Refusal, match="mine is too large"):
        create_site_services(tmp_path, exported.descriptions, None).models.get_entry("mine").get_card()


@pytest.mark.parametrize(("package", "program"), [(downloads.PYODIDE, "npm"), (downloads.WHEELS[0], "pip")])
def test_missing_program_is_named(empty_cache, monkeypatch, package, program):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(downloads.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(BuildError, match=f"needs {program}"):
        downloads.fetch_package(package)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("import sys; sys.exit('no route')", r"(?s)pip could not download numpy.*no route"),
        ("import sys; open(sys.argv[sys.argv.index('--dest') + 1] + '/a.whl', 'w')", "is pinned"),
    ],
)
def test_failed_or_altered_download_is_not_cached(empty_cache, tmp_path, monkeypatch, script, cause):
    monkeypatch.setattr(downloads, "find_pip_command", lambda: [sys.executable, "-c", script])
    with pytest.raises(BuildError, match=cause):
        downloads.fetch_package(downloads.WHEELS[0])
    assert list(tmp_path.iterdir()) == []
