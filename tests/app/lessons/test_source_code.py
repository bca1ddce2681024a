"""The equations and the functions of /api/source."""

import cProfile
from typing import get_args

import pytest

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.core.settings import Settings
from streamglass.app.lessons.file_format import SourceTopic
from streamglass.app.lessons.highlighting import highlight_python
from streamglass.app.lessons.markup import extract_text
from streamglass.app.lessons.source_code import FUNCTIONS_BY_TOPIC
from streamglass.app.services.container import Services
from tests.app.helpers import LESSON_EXPERIMENT, REPOSITORY_ROOT

# The request that computes each topic. Any other topic is part of the forward pass.
REQUESTS_BY_TOPIC = {
    "sampling": ("api/sampling", {"experiment": LESSON_EXPERIMENT, "temperature": 1}),
    "loss": ("api/loss", {"experiment": LESSON_EXPERIMENT}),
    "alibi": ("api/positions", {}),
    "rope": ("api/positions", {}),
    "parameters": ("api/cost", {"model": "paper"}),
    "cost": ("api/cost", {"model": "paper"}),
}


@pytest.mark.parametrize("topic", get_args(SourceTopic))
def test_source_matches_file_at_reported_line(client, topic):
    source = client.query_experiment("source", LESSON_EXPERIMENT, topic=topic)
    assert source["equations"]
    assert "\\" not in extract_text(source["equations"])
    assert source["functions"]
    for function in source["functions"]:
        lines = (REPOSITORY_ROOT / function["file"]).read_text("utf-8").splitlines()
        assert "\n".join(lines[function["line"] - 1 :]).startswith(function["code"])
        assert f"def {function['name']}(" in function["code"]
        assert "".join(token["text"] for token in function["tokens"]) == function["code"]


@pytest.mark.parametrize("topic", get_args(SourceTopic))
def test_listed_functions_are_called_when_topic_is_computed(topic, tmp_path):
    services = Services(Settings(data=tmp_path))
    with cProfile.Profile() as profile:
        response = dispatch_request(*REQUESTS_BY_TOPIC.get(topic, ("api/run", LESSON_EXPERIMENT)), services=services)
    assert response.status_code == 200
    called_code = {entry.code for entry in profile.getstats()}
    functions = [getattr(function, "fun", function) for function in FUNCTIONS_BY_TOPIC[topic]]
    assert [function.__name__ for function in functions if function.__code__ not in called_code] == []


def test_equations_follow_config_of_run(client):
    def fetch_equations(experiment):
        return client.query_experiment("source", experiment, topic="self_attn")["equations"]

    assert "norm(x+f(r))" in extract_text(fetch_equations(LESSON_EXPERIMENT))
    assert "r=norm(x)" in extract_text(fetch_equations({"model": "tiny-gpt", "text": "The cat"}))
    assert "msqrt" in str(fetch_equations(LESSON_EXPERIMENT))
    assert "msqrt" not in str(fetch_equations(LESSON_EXPERIMENT | {"scaling": False}))


def test_highlighter_classifies_keywords_docstrings_strings_and_comments():
    tokens = highlight_python('def f(x):\n    """Doc."""\n    return "#" in x  # if')
    assert [(token["type"], token["text"]) for token in tokens if token["type"] != "plain"] == [
        ("keyword", "def"),
        ("comment", '"""Doc."""'),
        ("keyword", "return"),
        ("string", '"#"'),
        ("keyword", "in"),
        ("comment", "# if"),
    ]
