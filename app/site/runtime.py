"""The archives of the worker's Python: Pyodide, the libraries, and Streamglass itself."""

import importlib.metadata
import importlib.util
import io
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from ..core.packages import find_package_directory
from .bytecode import compile_modules
from .downloads import PYODIDE, WHEELS, fetch_package, get_cache_directory
from .files import Files, compute_hash, pack_gzip_archive, pack_zstd_archive

# Pure Python, so they are copied from this environment. worker/adapters.py replaces the other dependencies.
INSTALLED_DISTRIBUTIONS = (
    "annotated-types", "autograd", "cachetools", "jinja2", "latex2mathml", "markdown-it-py", "markupsafe", "mdurl",
    "platformdirs", "pydantic-settings", "pygments", "python-dotenv", "pyyaml", "segno", "threadpoolctl",
    "typing-extensions", "typing-inspection",
)  # fmt: skip
DEFERRED_DISTRIBUTIONS = {"chardet": "api/text-file"}  # each is downloaded by the first request for that path
PYODIDE_FILENAMES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json")
STDLIB_FILENAME = "python_stdlib.zip"
UNUSED_STDLIB_PATTERN = re.compile(
    r"(_pyrepl|pydoc_data|unittest|xmlrpc|wsgiref|dbm|sqlite3|multiprocessing|xml/dom)/"
    r"|(pydoc|pdb|bdb|doctest|imaplib|ftplib|poplib|smtplib|mailbox|optparse|pickletools|plistlib|pstats|trace)\.py"
    r"|(tarfile|_pyio|_pydatetime|modulefinder|profile|compileall|socketserver|pyclbr|symtable)\.py"
    r"|http/(server|cookie)|logging/(handlers|config)|asyncio/(proactor|windows|tools)|concurrent/futures/process"
)
UNUSED_LIBRARY_PATTERN = re.compile(
    r"\.\./|pydantic/v1/|numpy/(f2py|_pyinstaller|testing|typing/tests|_core/include|_core/lib|random/(lib|_examples))/"
    r"|numpy/(polynomial/|linalg/lapack_lite|lib/recfunctions|ma/mrecords)|pydantic/(mypy|experimental/)"
    r"|pygments/(cmdline|styles/|formatters/|lexers/(?!__init__|_mapping|python))"
    r"|.*(\.dist-info|/tests|__pycache__)/|.*\.(pyi|pxd|pyd|typed|a)$|.*(?<!emscripten)\.so$"
)
SERVER_ONLY_PATTERN = re.compile(
    r"app/(cli|http|web|notebook|api/routes|site/(?!worker/|__init__))|model/recipes/|.*__pycache__/"
    r"|model/media/samples/(?!__init__)|static/(?!__init__)|templates/(?!__init__|lessons/)"
)
LIBRARIES_ZSTD_LEVEL = 17  # 8% smaller than the default and ten times slower, which only the first build pays


def get_runtime_archives() -> Files:
    """Return the archives `pyodide` and `libraries` by name. They are cached until a version or their code changes."""
    versions = [importlib.metadata.version(name) for name in INSTALLED_DISTRIBUTIONS]
    sources = [Path(__file__).with_name(name).read_bytes() for name in ("bytecode.py", "files.py", "runtime.py")]
    key = compute_hash(repr([PYODIDE, WHEELS, versions, importlib.util.MAGIC_NUMBER, sources]).encode())
    return {
        "pyodide": _get_cached_archive("pyodide", key, lambda: pack_gzip_archive(_collect_pyodide())),
        "libraries": _get_cached_archive(
            "libraries", key, lambda: pack_zstd_archive(_collect_libraries(), LIBRARIES_ZSTD_LEVEL)
        ),
    }


def get_deferred_archives() -> Files:
    """Return an archive of each of `DEFERRED_DISTRIBUTIONS`, by the API path that needs it."""
    return {
        path: pack_gzip_archive(compile_modules(_read_distribution(name)))
        for name, path in DEFERRED_DISTRIBUTIONS.items()
    }


def collect_streamglass() -> Files:
    """The engine keeps its source, which the lessons show."""
    files = _create_metadata("streamglass")
    for package in ("app", "model", "static", "templates"):
        directory = find_package_directory(f"streamglass.{package}")
        for file in sorted(filter(Path.is_file, directory.rglob("*"))):
            path = f"{package}/{file.relative_to(directory).as_posix()}"
            if not SERVER_ONLY_PATTERN.match(path):
                files[f"streamglass/{path}"] = file.read_bytes()
    return compile_modules(files, keeps_source=True)


def _get_cached_archive(name: str, key: str, create_archive: Callable[[], bytes]) -> bytes:
    """The filename has the content's hash, which reveals a damaged copy."""
    directory = get_cache_directory()
    for path in directory.glob(f"{name}-{key}-*.bin"):
        if path.stem.endswith(compute_hash(content := path.read_bytes())):
            return content
    content = create_archive()
    with tempfile.TemporaryDirectory(dir=directory) as staging_directory:
        Path(staging_directory, name).write_bytes(content)
        Path(staging_directory, name).replace(directory / f"{name}-{key}-{compute_hash(content)}.bin")
    return content


def _collect_pyodide() -> Files:
    with tarfile.open(fetch_package(PYODIDE)) as package:
        contents = {
            PurePosixPath(entry.name).name: file.read() for entry in package if (file := package.extractfile(entry))
        }
    modules = _read_zip(io.BytesIO(contents[STDLIB_FILENAME]), UNUSED_STDLIB_PATTERN)
    with zipfile.ZipFile(stdlib := io.BytesIO(), "w") as archive:  # stored, so that an import inflates nothing
        for path, content in compile_modules(modules).items():
            archive.writestr(zipfile.ZipInfo(path), content)
    return {name: contents[name] for name in PYODIDE_FILENAMES} | {STDLIB_FILENAME: stdlib.getvalue()}


def _collect_libraries() -> Files:
    files: Files = {}
    for wheel in WHEELS:
        files |= _read_zip(fetch_package(wheel), UNUSED_LIBRARY_PATTERN)
    for name in INSTALLED_DISTRIBUTIONS:
        files |= _read_distribution(name)
    return compile_modules(files)


def _read_distribution(name: str) -> Files:
    paths = [path for path in importlib.metadata.files(name) or [] if not UNUSED_LIBRARY_PATTERN.match(str(path))]
    return _create_metadata(name) | {str(path): path.read_binary() for path in paths}


def _create_metadata(name: str) -> Files:
    """Some packages read their own version with `importlib.metadata`."""
    content = f"Name: {name}\nVersion: {importlib.metadata.version(name)}\n"
    return {f"{name.replace('-', '_')}.dist-info/METADATA": content.encode()}


def _read_zip(source: Path | io.BytesIO, excluded_pattern: re.Pattern[str]) -> Files:
    with zipfile.ZipFile(source) as archive:
        paths = [path for path in archive.namelist() if not path.endswith("/") and not excluded_pattern.match(path)]
        return {path: archive.read(path) for path in paths}
