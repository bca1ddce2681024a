"""The lessons of `--lessons`."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamglass.app.core.settings import Settings
from streamglass.app.lessons.course import Course
from streamglass.app.lessons.custom_lessons import create_slug
from streamglass.app.services.container import Services
from streamglass.app.web.lesson_pages import list_lesson_pages
from streamglass.model import Refusal
from tests.app.helpers import REPOSITORY_ROOT
from tests.support.custom_lessons import HOMEWORK_SOURCE, write_lesson_files

BUNDLED_LESSON_COUNT = len(list(REPOSITORY_ROOT.glob("templates/lessons/[0-9]*.md")))


@pytest.fixture(scope="module")
def course_client(create_client, tmp_path_factory):
    filenames = ["10-last.md", "2 Atenció i màscara.MD", "3_注意力.md", "4-attention.md", "5-editor.md.txt", "1.md"]
    ignored_filenames = [".DS_Store", "._1.md", "1.md~", "#1.md#", ".1.md.swp", "~$1.md", "1.md.bak", "README.md"]
    files = dict.fromkeys(filenames, HOMEWORK_SOURCE) | dict.fromkeys(ignored_filenames, b"\0\5\x16\7\xff")
    return create_client(lessons=write_lesson_files(tmp_path_factory.mktemp("lessons"), files))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_custom_lessons_follow_bundled_lessons_in_natural_order(course_client, language):
    summaries = course_client.get(f"/api/lessons?language={language}").json()
    assert [summary["is_custom"] for summary in summaries] == [False] * BUNDLED_LESSON_COUNT + [True] * 6
    slugs = [summary["slug"] for summary in summaries[BUNDLED_LESSON_COUNT:]]
    chinese_slug = "注意力".encode("idna").decode().removeprefix("xn--")
    assert slugs == ["1", "atencio-i-mascara", chinese_slug, "my-attention", "my-editor", "last"]
    assert {summary["title"] for summary in summaries[BUNDLED_LESSON_COUNT:]} == {"Deures: l'atenció"}


def test_custom_lesson_does_not_replace_bundled_lesson_or_page(course_client):
    assert course_client.get("/api/lessons/attention").json()["title"] == "Attention"
    assert "pages/lessons/editor.js" in course_client.get("/lessons/editor").text
    assert course_client.get("/lessons/my-attention.md").text == HOMEWORK_SOURCE


def test_every_listed_page_is_served(course_client):
    paths = {page.path for page, _ in list_lesson_pages(course_client.app.state.streamglass.services.course)}
    assert {"lessons/last", "lessons/last/worksheet", "lessons/shared", "lessons/editor"} < paths
    assert {course_client.get(f"/{path}").status_code for path in paths} == {200}


@given(st.text(max_size=40))
def test_slug_is_url_safe_and_independent_of_unicode_normalization(stem):
    slug = create_slug(stem)
    assert slug.isascii()
    assert slug.replace("-", "").isalnum()
    assert slug == create_slug(unicodedata.normalize("NFD", stem))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_windows_file_equals_clean_file(tmp_path, encoding):
    write_lesson_files(tmp_path, {"a.md": HOMEWORK_SOURCE.replace("\n", "\r\n").encode(encoding)})
    assert Course(tmp_path).custom_lessons["a"].source == HOMEWORK_SOURCE


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"a.docx": b"PK"}, "has no lesson file"),
        ({"a.md": ""}, r"a\.md\. Line 1: the file has no “lesson” block"),
        ({"à.md": HOMEWORK_SOURCE.encode("cp1252", "replace")}, r"à\.md\. Line 1: the file is not valid UTF-8"),
        ({"a.md": HOMEWORK_SOURCE.partition("##")[0]}, r"a\.md\. The lesson has no step"),
        ({"a.md": HOMEWORK_SOURCE.replace("show:", "shw:")}, r"a\.md\. Line 17: .*shw"),
        ({"a.md": HOMEWORK_SOURCE + " " * 200_000}, r"a\.md\. .* limit of 200000 bytes"),
        ({"1-a.md": HOMEWORK_SOURCE, "2-A.md": HOMEWORK_SOURCE}, r"1-a\.md and 2-A\.md .* lessons/a\."),
        ({"a.md": HOMEWORK_SOURCE.replace("tiny-gpt", "tiny-gtp")}, r"a\.md, the step on line 12\. .*“tiny-gtp”"),
        ({"a.md": HOMEWORK_SOURCE.replace("{ablations", "{model: x, text: a, ablations")}, r"line 20\. .*“x”"),
    ],
)
def test_invalid_directory_stops_startup_with_filename_and_cause(tmp_path, files, expected_message):
    with pytest.raises(Refusal, match=expected_message):
        Services(Settings(lessons=write_lesson_files(tmp_path, files), data=tmp_path))


def test_catalog_model_must_be_downloaded_unless_only_a_try_uses_it(tmp_path, monkeypatch):
    monkeypatch.setattr("streamglass.model.registry.catalog.CatalogEntry.find_cached_directory", lambda _: None)
    settings = Settings(lessons=tmp_path, data=tmp_path)
    write_lesson_files(tmp_path, {"a.md": HOMEWORK_SOURCE.replace("{ablations", "{model: gpt2, text: a, ablations")})
    assert Services(settings).course.slugs[-1] == "a"
    write_lesson_files(tmp_path, {"a.md": HOMEWORK_SOURCE.replace("tiny-gpt", "gpt2")})
    with pytest.raises(Refusal, match=r"a\.md, the step on line 12\. .*streamglass pull gpt2"):
        Services(settings)


def test_step_keys_survive_inserted_step_and_change_with_choices(create_client, tmp_path):
    edited_source = HOMEWORK_SOURCE.replace("## ", "## New\n\n## ", 1).replace("Three", "Four")
    write_lesson_files(tmp_path, {"a.md": HOMEWORK_SOURCE, "b.md": edited_source})
    original, edited = (
        summary["outline"]
        for summary in create_client(lessons=tmp_path).get("/api/lessons").json()[BUNDLED_LESSON_COUNT:]
    )
    assert [step["correct_choice"] for step in original] == [None, 1, 0]
    assert edited[1:3] == original[:2]
    assert edited[3]["key"] != original[2]["key"]
