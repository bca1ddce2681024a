"""The worker's bytecode, loaded by this interpreter's import system."""

import importlib.machinery
import importlib.util
import inspect
import sys

import pytest

from streamglass.app.site.bytecode import compile_modules
from streamglass.app.site.downloads import PYTHON_VERSION

pytestmark = pytest.mark.skipif(sys.version_info[:2] != PYTHON_VERSION, reason="another version ships the source")

SOURCE = 'def divide(a, b):\n    """Return a / b."""\n    return a / b\n'


@pytest.mark.parametrize("keeps_source", [False, True])
def test_bytecode_runs_and_has_line_numbers_but_no_columns(tmp_path, keeps_source):
    files = compile_modules({"sample.py": SOURCE.encode(), "data.txt": b"text"}, keeps_source=keeps_source)
    assert files["data.txt"] == b"text"
    assert ("sample.py" in files) == keeps_source
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    spec = importlib.machinery.PathFinder.find_spec("sample", [str(tmp_path)])
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    assert module.divide(6, 4) == 1.5
    assert set(module.divide.__code__.co_positions()) == {(1, 1, None, None), (3, 3, None, None)}
    if keeps_source:
        assert inspect.getsource(module.divide) == SOURCE
    else:
        assert module.divide.__doc__ is None
