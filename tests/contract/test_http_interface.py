"""The HTTP interface of release 0.1.0, and the lesson files that it read."""

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.cli.catalogs import extract_template
from streamglass.app.core.settings import Settings
from streamglass.app.main import create_app
from tests.contract.schema_facts import list_facts

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"


def read_lines(filename):
    return (FIXTURE_DIRECTORY / filename).read_text("utf-8").splitlines()


@pytest.fixture(scope="module")
def released_facts():
    return set(read_lines("openapi-0.1.0.txt"))


@pytest.fixture(scope="module")
def current_facts(tmp_path_factory):
    return list_facts(create_app(Settings(data=tmp_path_factory.mktemp("data"))).openapi())


def test_schema_keeps_every_released_operation_and_field(released_facts, current_facts):
    def is_refined(fact):
        """A `*` stands for any key of a dictionary, which the current schema may list explicitly."""
        return "*" in fact and any(fnmatchcase(current, fact.replace("[", "[[]")) for current in current_facts)

    assert sorted(fact for fact in released_facts - current_facts if not is_refined(fact)) == []


def test_schema_requires_no_new_field_in_a_released_request(released_facts, current_facts):
    released_objects = {fact.removesuffix(' type "object"') for fact in released_facts if " request:" in fact}
    new_requirements = [fact for fact in current_facts - released_facts if fact.endswith(" required true")]
    assert [fact for fact in new_requirements if fact.rpartition(".")[0] in released_objects] == []


def test_every_released_error_code_keeps_its_params():
    placeholders = {
        message.context: set(re.findall(r"\{(\w+)\}", message.id)) for message in extract_template() if message.context
    }
    for code, *params in map(str.split, read_lines("error-codes-0.1.0.txt")):
        assert placeholders[code] >= set(params), code


def test_lesson_file_example_of_the_released_docs_parses():
    response = dispatch_request("api/lesson-file", (FIXTURE_DIRECTORY / "lesson-v1-docs-example.md").read_bytes())
    assert response.status_code == 200
    assert [step["title"] for step in json.loads(response.content)["lesson"]["steps"]] == ["Switch a station off"]
