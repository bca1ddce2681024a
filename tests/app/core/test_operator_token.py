import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamglass.app.core.operator_token import is_valid_token, load_or_create_token


def test_token_is_persistent_unique_to_directory_and_readable_only_by_owner(tmp_path):
    first, second, first_again = (load_or_create_token(tmp_path / name) for name in ("a", "b", "a"))
    assert first == first_again != second
    assert sys.platform == "win32" or stat.S_IMODE((tmp_path / "a" / "operator-token").stat().st_mode) == 0o600


def test_replicas_that_start_together_get_same_token(tmp_path, monkeypatch):
    barrier = threading.Barrier(4, timeout=60)  # each replica has found no token before any writes one
    monkeypatch.setattr("streamglass.app.core.operator_token.generate_token", lambda: str(barrier.wait()) * 48)
    with ThreadPoolExecutor(4) as pool:
        [token] = set(pool.map(load_or_create_token, [tmp_path] * 4))
    assert len(token) == 48


@pytest.mark.parametrize("content", [b"\n", b"short\n", b"\xff" * 48, b"with space " * 5])
def test_malformed_file_gives_no_token(tmp_path, content):
    (tmp_path / "operator-token").write_bytes(content)
    assert load_or_create_token(tmp_path) is None


def test_empty_file_gets_new_token(tmp_path):
    (tmp_path / "operator-token").touch()
    assert len(load_or_create_token(tmp_path)) == 48


def test_no_candidate_is_valid_without_operator_token():
    assert not is_valid_token("", None)
