import errno
import inspect
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from streamglass.app.cli import commands, serve
from streamglass.app.core.settings import Settings
from tests.app.helpers import REPOSITORY_ROOT


def test_importing_commands_loads_neither_engine_nor_server():
    script = "import sys, streamglass.app.cli; print(*{'numpy', 'pydantic', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_permission_error_exits_with_path_and_cause(tmp_path, monkeypatch):
    def deny_access(directory):
        raise PermissionError(errno.EACCES, "Permission denied", str(directory))

    monkeypatch.setattr(Path, "iterdir", deny_access)  # file modes do not restrict root
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(serve, "configure_allocator", lambda: None)
    monkeypatch.setattr("sys.argv", ["streamglass", "serve", "--port=0", f"--models={tmp_path}", f"--data={tmp_path}"])
    with pytest.raises(SystemExit, match=f"Cannot access “{tmp_path}”: Permission denied"):
        commands.main()


def test_every_setting_is_documented_option():
    docs = (REPOSITORY_ROOT / "docs" / "hosting.md").read_text("utf-8")
    assert list(inspect.signature(commands.serve_app).parameters) == list(Settings.model_fields)
    assert {name.replace("_", "-") for name in Settings.model_fields} <= set(re.findall(r"`--([a-z-]+)", docs))
