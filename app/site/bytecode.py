"""Compiling the worker's modules, so that it need not do so at each start."""

import importlib.util
import marshal
import subprocess
import sys
import warnings
from pathlib import PurePosixPath

from .downloads import PYTHON_VERSION
from .files import Files

UNCHECKED_HASH_FLAGS = (0b01).to_bytes(4, "little")  # PEP 552: the interpreter does not compare it with the source
REMARSHAL_SCRIPT = """
import marshal, sys
codes = marshal.loads(sys.stdin.buffer.read())
sys.stdout.buffer.write(marshal.dumps({path: marshal.dumps(marshal.loads(code)) for path, code in codes.items()}))
"""


def compile_modules(files: Files, *, keeps_source: bool = False) -> Files:
    """Replace each module with its bytecode, which only an interpreter of Pyodide's version can produce.

    Without `keeps_source`, the bytecode has no docstrings, which would add 0.7 MB to the libraries.
    """
    if sys.version_info[:2] != PYTHON_VERSION:
        return files
    with warnings.catch_warnings(action="ignore"):
        codes = {
            path: marshal.dumps(compile(source, path, "exec", dont_inherit=True, optimize=0 if keeps_source else 2))
            for path, source in files.items()
            if path.endswith(".py")
        }
    codes = _remove_column_positions(codes)
    compiled_files: Files = {}
    for path, content in files.items():
        if keeps_source or path not in codes:
            compiled_files[path] = content
        if path in codes:
            header = importlib.util.MAGIC_NUMBER + UNCHECKED_HASH_FLAGS + importlib.util.source_hash(content)
            compiled_files[_get_cache_path(path) if keeps_source else f"{path}c"] = header + codes[path]
    return compiled_files


def _get_cache_path(source_path: str) -> str:
    path = PurePosixPath(source_path)
    return str(path.parent / "__pycache__" / f"{path.stem}.{sys.implementation.cache_tag}.pyc")


def _remove_column_positions(codes: Files) -> Files:
    """Return the marshaled `codes` with line numbers only. A traceback then lacks its carets (PEP 657).

    An interpreter removes them as it loads code under `-X no_debug_ranges`, which can be set only at its start.
    """
    command = [sys.executable, "-I", "-S", "-X", "no_debug_ranges", "-c", REMARSHAL_SCRIPT]
    result = subprocess.run(command, input=marshal.dumps(codes), stdout=subprocess.PIPE, check=True)
    stripped_codes: Files = marshal.loads(result.stdout)
    return stripped_codes
