"""Message extraction, and the validation of translations."""

import json
import re
from collections import Counter

import pytest
from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import write_po

from streamglass.app.cli import catalogs
from streamglass.app.core.packages import STATIC_DIRECTORY
from tests.app.helpers import REPOSITORY_ROOT


@pytest.fixture(scope="module")
def template():
    return catalogs.extract_template()


@pytest.fixture(scope="module")
def message_counts_by_error_code(template):
    return Counter(entry.context for entry in template if entry.context and entry.locations[0][0].endswith(".py"))


def test_template_has_messages_from_every_source_type(template):
    assert all(template.get(message) for message in ("Pages", "Projector mode", "Tiny GPT", "Explore"))
    assert any(filename.endswith("01-belt.md") for entry in template for filename, _ in entry.locations)


def test_each_error_code_has_one_message(message_counts_by_error_code):
    assert {"out_of_range", "body_too_large", "training_off"} <= set(message_counts_by_error_code)
    assert [code for code, count in message_counts_by_error_code.items() if count > 1] == []


def test_template_has_every_error_code_except_terminal_only_ones(message_counts_by_error_code):
    codes = {
        code
        for package in ("app", "model")
        for path in (REPOSITORY_ROOT / package).rglob("*.py")
        if path.parent.name not in ("cli", "recipes")
        for code in re.findall(r'(?:Refusal|Error)\(\s*"([a-z_]+)",\s*"', path.read_text("utf-8"))
    }
    assert codes == set(message_counts_by_error_code)
    assert not codes & {"port_in_use", "bad_option"}


def test_babel_extracts_every_message_in_scripts():
    for path in STATIC_DIRECTORY.rglob("*.js"):
        entries = extract_from_file("javascript", path, options={"parse_template_string": True})
        extracted = {message if isinstance(message, str) else message[0] for _, message, _, _ in entries}
        literals = re.findall(r'\b(?:_|ngettext)\(\s*("(?:[^"\\]|\\.)+")', path.read_text("utf-8"))
        assert set(map(json.loads, literals)) <= extracted, path.name


def test_update_keeps_translations_and_check_reports_each_error(tmp_path):
    template, path = Catalog(), tmp_path / "ca.po"
    for message in ("Fine {a}", "Renamed {a}", "[belt](term:belt)", "Empty", ("{count} head", "{count} heads"), "Old"):
        template.add(message, locations=[("static/a.js", 1)])
    catalogs.update_catalog(path, template)
    catalog = catalogs.read_catalog(path)
    translations = {
        "Fine {a}": "{a} bé",
        "Renamed {a}": "{b}",
        "[belt](term:belt)": "[cinta](term:cinta)",
        "Old": "Vell",
        "{count} head": ("un cap", "{count} de caps", "{count} caps"),
    }
    for message, translation in translations.items():
        catalog[message].string = translation
    with path.open("wb") as file:
        write_po(file, catalog)
    del template["Old"]
    catalogs.update_catalog(path, template)
    assert "Model-translated" in path.read_text("utf-8")
    assert "Vell" not in path.read_text("utf-8")
    assert list(catalogs.find_catalog_errors(path, template)) == [
        "ca.po: mismatched {a} {b} (static/a.js:1): Renamed {a}",
        "ca.po: mismatched ](term:belt) ](term:cinta) (static/a.js:1): [belt](term:belt)",
        "ca.po: missing (static/a.js:1): Empty",
    ]


@pytest.mark.languages
@pytest.mark.parametrize("path", catalogs.list_catalog_paths(), ids=lambda path: path.stem)
def test_catalog_is_complete(path, template):
    assert list(catalogs.find_catalog_errors(path, template)) == []
