import shutil
from functools import cache

import pytest

from streamglass.model.checkpoints.native import save_checkpoint
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.random_models import build_random_model, build_small_config


@pytest.fixture(scope="session")
def get_shared_checkpoint(tmp_path_factory):
    """A function from a Hugging Face `model_type`, or "native", to a directory that tests must not modify."""

    @cache
    def save_shared_checkpoint(model_type, **options):
        directory = tmp_path_factory.mktemp(model_type)
        if model_type == "native":
            save_checkpoint(build_random_model(build_small_config("encoder-decoder", positions="rope")), directory)
        else:
            save_random_checkpoint(model_type, directory, **options)
        return directory

    return save_shared_checkpoint


@pytest.fixture
def copy_checkpoint(get_shared_checkpoint, tmp_path):
    """Like `get_shared_checkpoint`, but the function returns a copy that the test may modify."""

    def copy_shared_checkpoint(model_type, **options):
        return shutil.copytree(get_shared_checkpoint(model_type, **options), tmp_path / "model")

    return copy_shared_checkpoint
