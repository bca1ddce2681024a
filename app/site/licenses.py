"""The licenses of everything that a site redistributes."""

import importlib.metadata
import re
import sysconfig
import zipfile
from collections.abc import Mapping
from pathlib import Path

from .downloads import PYODIDE, WHEELS, fetch_package
from .runtime import DEFERRED_DISTRIBUTIONS, INSTALLED_DISTRIBUTIONS

LICENSE_PATH_PATTERN = re.compile(r".*\.dist-info/(licenses/.*[^/]|(LICEN[CS]E|COPYING|NOTICE)[^/]*)", re.IGNORECASE)
DECLARED_LICENSE_KEYS = ("License", "License-Expression", "Author", "Project-URL")
# The npm package has no license file.
PYODIDE_NOTICE = f"""\
Pyodide is subject to the terms of the Mozilla Public License, v. 2.0: https://mozilla.org/MPL/2.0/
Its source code is at https://github.com/pyodide/pyodide/tree/{PYODIDE.version}. Its Python modules are compiled
to bytecode here, and its other files are unchanged. Its binary contains CPython, whose license follows, and the
runtime of Emscripten with musl, under the MIT license: https://github.com/emscripten-core/emscripten/blob/main/LICENSE
"""
PYTHON_NOTICE = "Python Software Foundation License Version 2: https://docs.python.org/3/license.html\n"


def collect_licenses(model_licenses: Mapping[str, list[str]]) -> str:
    """`model_licenses` has the texts that accompany each model of `--models`."""
    python_paths = [Path(sysconfig.get_path(name), "LICENSE.txt") for name in ("stdlib", "data")]
    python_texts = [path.read_text("utf-8") for path in python_paths if path.is_file()]
    sections = {f"pyodide {PYODIDE.version}": [PYODIDE_NOTICE], "CPython": [PYTHON_NOTICE, *python_texts[:1]]}
    for name in ("streamglass", "plotly", *INSTALLED_DISTRIBUTIONS, *DEFERRED_DISTRIBUTIONS):
        sections[f"{name} {importlib.metadata.version(name)}"] = _read_installed_licenses(name)
    for wheel in WHEELS:
        with zipfile.ZipFile(fetch_package(wheel)) as archive:
            paths = filter(LICENSE_PATH_PATTERN.fullmatch, archive.namelist())
            sections[f"{wheel.name} {wheel.version}"] = [archive.read(path).decode(errors="replace") for path in paths]
    sections |= {f"The model {model_id}": texts for model_id, texts in model_licenses.items() if texts}
    return "\n\n".join(f"{'=' * 79}\n{title}\n{'=' * 79}\n\n" + "\n\n".join(texts) for title, texts in sections.items())


def _read_installed_licenses(name: str) -> list[str]:
    """A checkout also has an `.egg-info` directory, without the license, so every distribution of `name` is read."""
    files = (file for found in importlib.metadata.distributions(name=name) for file in found.files or [])
    texts = (file.read_binary().decode(errors="replace") for file in files if LICENSE_PATH_PATTERN.fullmatch(str(file)))
    return list(dict.fromkeys(texts)) or [_describe_declared_license(name)]


def _describe_declared_license(name: str) -> str:
    metadata = importlib.metadata.metadata(name)
    lines = [f"{key}: {value}" for key in DECLARED_LICENSE_KEYS for value in metadata.get_all(key) or []]
    return "\n".join(["The package has no license file. Its metadata declares:", *lines])
