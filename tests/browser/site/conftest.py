"""One static site, which all tests and all xdist workers share. A test must not modify it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.custom_lessons import HOMEWORK_SOURCE, write_lesson_files
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.servers import STREAMGLASS_COMMAND

FIXTURE_DIRECTORY = Path(__file__).parents[2] / "contract" / "fixtures"


@pytest.fixture(scope="session")
def site_directory(tmp_path_factory):
    """Return the site. Its parent also has `models` and `lessons`, from which it is built."""
    base_directory = tmp_path_factory.getbasetemp()
    parent = (base_directory.parent if "PYTEST_XDIST_WORKER" in os.environ else base_directory) / "static-site"
    with FileLock(f"{parent}.lock"):
        if not (parent / "site").exists():
            shutil.rmtree(parent, ignore_errors=True)
            shutil.copytree(FIXTURE_DIRECTORY / "trained-model-v1", parent / "models" / "my model")
            for model_type in ("gpt2", "gpt_neox", "llama", "qwen3", "bert", "t5"):
                save_random_checkpoint(model_type, parent / "models" / f"random-{model_type}")
            save_random_checkpoint(
                "roberta",
                parent / "models" / "random-classifier",
                class_name="RobertaForSequenceClassification",
                id2label={0: "no", 1: "sí", 2: "<b>"},
            )
            (parent / "lessons").mkdir()
            write_lesson_files(parent / "lessons", {"2 Atenció.md": HOMEWORK_SOURCE})
            shutil.copy(FIXTURE_DIRECTORY / "lesson-v1-docs-example.md", parent / "lessons" / "homework.md")
            options = ["--models", "models", "--lessons", "lessons", "--scorm"]
            subprocess.run([STREAMGLASS_COMMAND, "build", "site", *options], cwd=parent, check=True)
    return parent / "site"
