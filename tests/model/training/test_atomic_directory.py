import errno

import pytest

from streamglass.model import Refusal
from streamglass.model.training.atomic_directory import create_directory_atomically


@pytest.mark.parametrize("already_exists", [False, True])
def test_atomic_directory_publishes_files_only_on_success(tmp_path, already_exists):
    directory = tmp_path / "model"
    if already_exists:
        directory.mkdir()
    with pytest.raises(Refusal, match="No space left"), create_directory_atomically(directory) as staging_directory:
        (staging_directory / "config.json").write_text("{}")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.rglob("*")) == [directory] * already_exists

    with create_directory_atomically(directory) as staging_directory:
        (staging_directory / "config.json").write_text("{}")
        assert not (directory / "config.json").exists()
    assert sorted(tmp_path.rglob("*")) == [directory, directory / "config.json"]


@pytest.mark.parametrize("name", ["notes.txt", "."], ids=["file", "non-empty directory"])
def test_atomic_directory_rejects_occupied_path(tmp_path, name):
    (tmp_path / "notes.txt").write_text("existing")
    with pytest.raises(Refusal, match="not an empty directory"), create_directory_atomically(tmp_path / name):
        pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["existing"]
