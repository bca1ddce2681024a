"""Visits every step of every lesson in each language, in projector mode, and audits its layout.

The page checks each step's claims and displays failures.
"""

import re

import pytest

from streamglass.app.cli.catalogs import extract_template, find_catalog_errors
from streamglass.app.i18n.languages import LOCALE_DIRECTORY, SOURCE_LANGUAGE, get_translations
from streamglass.app.lessons.course import find_lesson_files, load_lesson
from tests.browser.layout_audit import LANGUAGES, MIN_PROJECTOR_FONT_SIZE, PROJECTOR_SIZE, TRANSLATIONS, audit_layout
from tests.browser.lesson_driver import LessonDriver


@pytest.mark.parametrize("language", TRANSLATIONS)
def test_lesson_messages_are_translated(language):
    errors = find_catalog_errors(LOCALE_DIRECTORY / f"{language}.po", extract_template())
    assert [
        error
        for error in errors
        if re.search(r"\(\S*(lesson|cost-calculator|position-encodings|source-code|views/training)", error)
    ] == []


@pytest.mark.parametrize("slug", find_lesson_files())
@pytest.mark.parametrize("language", LANGUAGES)
def test_every_step_renders_satisfies_claims_and_fits_projector(create_driver, url, language, slug):
    options = {} if language == SOURCE_LANGUAGE else {"locale": language}
    lesson_driver = LessonDriver(create_driver(url, **PROJECTOR_SIZE, **options))
    lesson_driver.page.context.add_cookies([{"name": "streamglass_projector", "value": "on", "url": url}])
    lesson = load_lesson(slug, get_translations(language))
    errors = []
    for step_number, is_finished, content in lesson_driver.iterate_steps(slug, lesson):
        step = lesson["steps"][step_number - 1]
        assert content["title"] == step["title"]
        assert not content["overflows"], f"step {step_number} overflows the viewport horizontally"
        assert content["views"], f"step {step_number} shows no view"
        assert not set(content["views"]) & {view for view in step["scene"]["show"] if isinstance(view, str)}
        assert content["revealed"] == bool(step["outcome"] and is_finished)
        unresolved_values = re.findall(r"\{\w+\}|\$\w+|\bNaN\b|\bundefined\b", content["text"])
        layout_findings = audit_layout(lesson_driver.page, min_font_size=MIN_PROJECTOR_FONT_SIZE)
        errors += [f"step {step_number}: {error}" for error in content["errors"] + unresolved_values + layout_findings]
    assert sorted(set(errors)) == []
    assert lesson_driver.page.locator("html").get_attribute("lang") == language
