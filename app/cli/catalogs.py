"""`python -m streamglass.app.cli.catalogs update|check [CODE...]`: synchronize the gettext catalogs with the source."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from babel.messages.catalog import Catalog, Message
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_file
from babel.messages.pofile import read_po, write_po

from streamglass.model import Refusal

from .. import main  # noqa: F401  Importing the app defines every subclass of `Refusal`.
from ..core.packages import STATIC_DIRECTORY, TEMPLATE_DIRECTORY, find_package_directory
from ..i18n.languages import LOCALE_DIRECTORY
from ..lessons.extraction import extract_messages

HEADER_TEMPLATE = (
    "# Streamglass in {language}.\n# Model-translated: no native speaker has reviewed it. See docs/languages.md."
)
# The placeholders and link targets, which a translation must preserve.
PLACEHOLDER_PATTERN = re.compile(r"\{\w+\}|\]\((?:term|try):\w+\)")
TERMINAL_ONLY_DIRECTORIES = {"cli", "recipes"}
MESSAGE_SOURCES: list[tuple[Path, str, Any]] = [  # directory, glob pattern, Babel extractor
    (TEMPLATE_DIRECTORY, "*.html", "jinja2.ext:babel_extract"),
    (STATIC_DIRECTORY, "*.js", "javascript"),
    (find_package_directory("streamglass.app"), "*.py", "python"),
    (find_package_directory("streamglass.model"), "*.py", "python"),
    (TEMPLATE_DIRECTORY, "*.md", extract_messages),
]

LanguageCodes = Annotated[list[str] | None, typer.Argument(help="Language codes. Omitted: every catalog.")]

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@cli.command("update")
def update_catalogs(codes: LanguageCodes = None) -> None:
    """Update the catalogs from the source. A new language code creates a catalog."""
    template = extract_template()
    for path in list_catalog_paths(codes):
        update_catalog(path, template)
        print(f"{path.name}: {len(template)} messages")


@cli.command("check")
def check_catalogs(codes: LanguageCodes = None) -> None:
    """List missing translations and mismatched placeholders, and fail if there are any."""
    template = extract_template()
    errors = [error for path in list_catalog_paths(codes) for error in find_catalog_errors(path, template)]
    print(*errors, f"{len(errors)} errors in {len(template)} messages", sep="\n")
    raise typer.Exit(bool(errors))


def list_catalog_paths(codes: list[str] | None = None) -> list[Path]:
    return [LOCALE_DIRECTORY / f"{code}.po" for code in codes] if codes else sorted(LOCALE_DIRECTORY.glob("*.po"))


def extract_template() -> Catalog:
    """Return every English message in the source. The context of an error message is its code."""
    keywords: Any = DEFAULT_KEYWORDS | dict.fromkeys(_list_error_class_names(), ((1, "c"), 2))
    options = {"parse_template_string": True, "silent": "false"}
    template = Catalog()
    for directory, pattern, extractor in MESSAGE_SOURCES:
        for path in sorted(directory.rglob(pattern)):
            relative_path = path.relative_to(directory.parent)
            if TERMINAL_ONLY_DIRECTORIES.intersection(relative_path.parts):
                continue
            messages = extract_from_file(extractor, path, keywords, ["Translators:"], options)
            for line, message, comments, context in messages:
                template.add(message, None, [(relative_path.as_posix(), line)], auto_comments=comments, context=context)
    return template


def read_catalog(path: Path) -> Catalog:
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def update_catalog(path: Path, template: Catalog) -> None:
    """Add the new messages of `template` and remove obsolete ones. Create the file if it does not exist."""
    catalog = read_catalog(path) if path.exists() else _create_catalog(path.stem)
    catalog.update(template, no_fuzzy_matching=True, update_creation_date=False)
    for entry in catalog:
        entry.flags.discard("python-format")  # Babel detects it in "50% of", but no message is formatted with %
    buffer = io.BytesIO()
    write_po(buffer, catalog, width=0, ignore_obsolete=True, include_lineno=False)
    path.write_bytes(buffer.getvalue())


def find_catalog_errors(path: Path, template: Catalog) -> Iterator[str]:
    """Yield a line for each message that is untranslated, or whose translation has other placeholders or links."""
    catalog = read_catalog(path)
    for message in template:
        if message.id and (error := _find_translation_error(message, catalog.get(message.id, message.context))):
            filename, line = message.locations[0]
            yield f"{path.name}: {error} ({filename}:{line}): {_list_plural_forms(message.id)[0]}"


def _list_error_class_names(error_class: type[Refusal] = Refusal) -> Iterator[str]:
    yield error_class.__name__
    for subclass in error_class.__subclasses__():
        yield from _list_error_class_names(subclass)


def _create_catalog(language_code: str) -> Catalog:
    catalog = Catalog(language_code, project="Streamglass", version="", last_translator="a model", fuzzy=False)
    catalog.header_comment = HEADER_TEMPLATE.format(language=catalog.locale and catalog.locale.english_name)
    catalog.language_team = catalog.msgid_bugs_address = "none"
    catalog.revision_date = catalog.creation_date
    return catalog


def _find_translation_error(message: Message, translation: Message | None) -> str | None:
    if translation is None or translation.fuzzy or not all(_list_plural_forms(translation.string)):
        return "missing"
    expected = set(PLACEHOLDER_PATTERN.findall(" ".join(_list_plural_forms(message.id))))
    optional = {"{count}"} if message.pluralizable else set()
    for form in _list_plural_forms(translation.string):
        actual = set(PLACEHOLDER_PATTERN.findall(form))
        if mismatched := (expected - actual - optional) | (actual - expected):
            return f"mismatched {' '.join(sorted(mismatched))}"
    return None


def _list_plural_forms(text: Any) -> list[str]:
    return [text] if isinstance(text, str) else list(text or [""])


if __name__ == "__main__":
    cli()
