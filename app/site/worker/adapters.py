"""The replacements for the libraries that Pyodide lacks. No other module knows that it runs in a browser."""

import importlib.util
import json
import sys
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, cast

# Only training, saving, downloading and reading `.po` files call these, and a site does none of that.
UNAVAILABLE_PACKAGES = ("babel", "filelock", "safetensors")


class UnavailableModule(ModuleType):
    """Any name can be imported from it, and raises when it is called."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def raise_error(*args: object, **kwargs: object) -> None:
            raise NotImplementedError(f"{self.__name__}.{name} is not available on a static site.")

        return type(name, (Exception,), {"__new__": raise_error})  # a class, so that `except` accepts it


class UnavailableModuleFinder:
    """An import hook for `UNAVAILABLE_PACKAGES` and their submodules."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_unavailable = name.partition(".")[0] in UNAVAILABLE_PACKAGES
        return ModuleSpec(name, cast(Any, self), is_package=True) if is_unavailable else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return UnavailableModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """The module has no code."""


def install_adapters(data_directory: Path) -> None:
    """Call it before the first import of `streamglass.model`."""
    sys.meta_path.insert(0, UnavailableModuleFinder())
    sys.modules["orjson"] = importlib.import_module(".json_encoder", __package__)
    _install_tokenizers(data_directory / "character-classes.json")
    _install_compiled_catalogs(data_directory / "locales")


def _install_tokenizers(classes_path: Path) -> None:
    """Importing the portable package by its own name would first import the engine, which needs `tokenizers`."""
    engine_spec = importlib.util.find_spec("streamglass.model")
    assert engine_spec and engine_spec.origin
    spec = importlib.util.spec_from_file_location(
        "tokenizers", Path(engine_spec.origin).parent / "tokenization/portable/__init__.py"
    )
    assert spec and spec.loader
    module = sys.modules["tokenizers"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.patterns.CHARACTER_CLASSES.update(json.loads(classes_path.read_bytes()))


def _install_compiled_catalogs(directory: Path) -> None:
    """Babel would take seconds to parse the `.po` files."""
    from ...i18n import languages

    @cache
    def get_languages() -> dict[str, languages.Language]:
        by_code = {languages.SOURCE_LANGUAGE: languages.Language(languages.SOURCE_LANGUAGE)}
        for path in sorted(directory.glob("*.mo")):
            by_code[path.stem] = languages.Language(path.stem)
            by_code[path.stem].mo_content = path.read_bytes()
        return by_code

    languages.get_languages = get_languages
