"""The interface languages. Each has one gettext catalog, which serves the templates, the scripts and the lessons."""

import gettext
import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from babel import Locale
from babel.messages.catalog import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from ..core.packages import TEMPLATE_DIRECTORY

SOURCE_LANGUAGE = "en"
LOCALE_DIRECTORY = TEMPLATE_DIRECTORY / "locales"


@dataclass
class Language:
    """The catalog is parsed on first use, which takes a tenth of a second. Empty and fuzzy entries stay in English."""

    code: str
    path: Path | None = None  # of the catalog; None for English

    @cached_property
    def native_name(self) -> str:
        return (Locale.parse(self.code).display_name or self.code).title()

    @cached_property
    def mo_content(self) -> bytes:
        """The compiled catalog, which is empty for English. A static site's worker assigns it."""
        compiled_catalog = io.BytesIO()
        if self.path:
            write_mo(compiled_catalog, self._catalog)
        return compiled_catalog.getvalue()

    @cached_property
    def translations(self) -> gettext.NullTranslations:
        """For the templates and the lessons."""
        return gettext.GNUTranslations(io.BytesIO(self.mo_content)) if self.mo_content else gettext.NullTranslations()

    @cached_property
    def messages(self) -> dict[str, str | list[str]]:
        """For the scripts, by English message."""
        messages: dict[str, str | list[str]] = {}
        for entry in self._list_script_entries():
            if entry.context:
                continue
            if isinstance(entry.id, str):
                messages[entry.id] = str(entry.string)
            elif entry.string and all(entry.string):
                messages[entry.id[0]] = list(entry.string)
        return messages

    @cached_property
    def errors(self) -> dict[str, str]:
        """For the scripts, by error code, which is the msgctxt."""
        return {entry.context: str(entry.string) for entry in self._list_script_entries() if entry.context}

    @cached_property
    def _catalog(self) -> Catalog:
        return read_po(io.BytesIO(self.path.read_bytes())) if self.path else Catalog()

    def _list_script_entries(self) -> list[Message]:
        """The server translates the lessons, so the scripts do not need the messages that occur only there."""
        return [
            entry
            for entry in self._catalog
            if entry.id and entry.string and not entry.fuzzy
            if not (entry.locations and all(file_name.endswith(".md") for file_name, _ in entry.locations))
        ]


def read_language(path: Path) -> Language:
    """Return the language of the catalog `{code}.po`."""
    return Language(path.stem, path)


def read_languages(directory: Path) -> dict[str, Language]:
    """Return English and the language of each catalog in `directory`, by code."""
    english = Language(SOURCE_LANGUAGE)
    return {language.code: language for language in [english, *map(read_language, sorted(directory.glob("*.po")))]}


@cache
def get_languages() -> dict[str, Language]:
    """Return the bundled languages by code."""
    return read_languages(LOCALE_DIRECTORY)


def get_translations(code: str) -> gettext.NullTranslations:
    """Return the translations of the language `code`, or those of English if it is unknown."""
    languages = get_languages()
    return languages.get(code, languages[SOURCE_LANGUAGE]).translations


def negotiate_language(languages: Mapping[str, Language], accept_language: str, preferred_code: str = "") -> Language:
    """Return `preferred_code` if available, else the first match in `accept_language`, which browsers sort."""
    accepted_codes = (item.split(";")[0].split("-")[0].strip().lower() for item in accept_language.split(","))
    return languages[next((code for code in (preferred_code, *accepted_codes) if code in languages), SOURCE_LANGUAGE)]
