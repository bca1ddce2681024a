"""The bundled lessons, the glossary and the recordings."""

import math
import re

import pytest

from streamglass.app.core.packages import STATIC_DIRECTORY
from streamglass.app.i18n.languages import get_languages
from streamglass.app.lessons import course
from streamglass.app.lessons.recordings import RECORDED_LANGUAGES

SLUGS = list(course.find_lesson_files())


def test_course_has_fifteen_lessons_and_rejects_unknown_slug(client):
    assert len(client.get("/api/lessons").json()) == 15
    assert client.get("/api/lessons/unknown").json()["code"] == "unknown_lesson"
    assert client.get("/lessons/unknown").status_code == 404


@pytest.mark.parametrize("slug", SLUGS)
def test_lesson_is_short_uses_builtin_or_recorded_models_and_ends_with_questions(client, slug):
    steps = client.get(f"/api/lessons/{slug}").json()["steps"]
    questions = [step for step in steps if step["choices"]]
    assert 5 <= len(steps) <= 10
    assert len(questions) in (2, 3)
    assert steps[-len(questions) :] == questions
    builtin_ids = {model["id"] for model in client.get("/api/models").json() if model["origin"] == "built-in"}
    recorded_ids = {path.stem for path in (STATIC_DIRECTORY / "recordings").iterdir()}
    for step in steps:
        scene = step["scene"]
        states = [scene, *scene["tries"].values(), *scene["figures"].values()]
        assert {state["run"]["model"] for state in states} <= builtin_ids | recorded_ids
        assert scene["claims"] or not scene["tries"], f"The step “{step['title']}” has tries but no claims."
    assert all(step["scene"]["tries"] and step["outcome"] for step in questions)


@pytest.mark.parametrize("slug", SLUGS)
@pytest.mark.parametrize("language", get_languages())
def test_downloaded_lesson_file_parses_to_same_lesson_in_page_language(client, slug, language):
    content = client.get(f"/lessons/{slug}.md", headers={"Accept-Language": language}).content
    parsed_file = client.post("/api/lesson-file", content=content).json()
    assert parsed_file["lesson"] == client.get(f"/api/lessons/{slug}", params={"language": language}).json()


def test_language_cookie_selects_language_of_lesson_file(client):
    response = client.get("/lessons/belt.md", headers={"Accept-Language": "es", "Cookie": "streamglass_language=ca"})
    assert "  sentence: El gat dorm al\n" in response.text


def test_example_language_selects_model_input_but_not_prose(client):
    mixed, spanish, catalan = (
        client.get(f"/api/lessons/belt?{query}").json()["steps"][0]
        for query in ("language=es&example_language=ca", "language=es", "language=ca")
    )
    assert mixed["scene"]["run"]["text"] == "El gat dorm al"
    assert (mixed["prose"], mixed["scene"]) == (spanish["prose"], catalan["scene"])


def test_lessons_link_to_every_glossary_term():
    text = "".join(path.read_text("utf-8") for path in course.find_lesson_files().values())
    assert set(re.findall(r"\(term:(\w+)\)", text)) == set(course.get_term_ids())


@pytest.mark.parametrize("language", RECORDED_LANGUAGES)
def test_recording_starts_above_uniform_loss_and_ends_below_ngram_baseline(client, language):
    recording = client.get("/api/recording", params={"language": language}).json()
    (plan_line, first_evaluation, *_), result = recording["lines"], recording["result"]
    sample_text = client.get(f"/api/train/samples/{language}").json()["text"]
    assert plan_line["plan"]["characters"] == pytest.approx(len(sample_text), abs=2)
    assert first_evaluation["validation_loss"] > math.log(result["alphabet"])
    assert result["validation_loss"] < result["count_model_loss"]
