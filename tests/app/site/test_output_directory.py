import json
from pathlib import Path

import pytest

from streamglass.app.site.errors import BuildError
from streamglass.app.site.output_directory import MANIFEST_NAME, install_site


def write_files(directory, files):
    for path, text in files.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(text)
    return directory


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != MANIFEST_NAME)
    return {path.relative_to(directory).as_posix(): path.read_text() for path in paths}


@pytest.fixture
def site(tmp_path):
    install_site(write_files(tmp_path / "first", {"index.html": "1", "old/a.bin": "1"}), tmp_path / "site")
    return tmp_path / "site"


def test_rebuild_removes_stale_files_and_keeps_foreign_ones(tmp_path, site):
    write_files(site, {"CNAME": "mine", ".git/HEAD": "mine"})
    install_site(write_files(tmp_path / "second", {"index.html": "2"}), site)
    assert read_files(site) == {"index.html": "2", "CNAME": "mine", ".git/HEAD": "mine"}
    assert not (site / "old").exists()


@pytest.mark.parametrize("foreign_path", ["new/index.html", "new", "new/index.html/a"])
def test_rebuild_refuses_to_replace_foreign_file(tmp_path, site, foreign_path):
    expected = read_files(write_files(site, {foreign_path: "mine"}))
    with pytest.raises(BuildError, match="did not make"):
        install_site(write_files(tmp_path / "second", {"index.html": "2", "new/index.html": "2"}), site)
    assert read_files(site) == expected


def test_manifest_cannot_remove_files_outside_site(tmp_path, site):
    outside = write_files(tmp_path / "outside", {"a": "mine"})
    (site / "link").symlink_to(outside)
    paths = ["index.html", "../outside/a", str(outside / "a"), "link/a"]
    (site / MANIFEST_NAME).write_text(json.dumps({"generator": "streamglass", "files": paths}))
    install_site(write_files(tmp_path / "second", {"index.html": "2"}), site)
    assert read_files(outside) == {"a": "mine"}


def test_full_disk_leaves_earlier_build_intact(tmp_path, site, monkeypatch):
    expected, source = read_files(site), write_files(tmp_path / "second", {"index.html": "2", "b": "2"})

    def fail_to_write(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail_to_write)
    with pytest.raises(OSError, match="No space"):
        install_site(source, site)
    assert read_files(site) == expected
