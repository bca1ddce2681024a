"""Checks that figures fit on paper, on a small laptop and on a phone. test_lesson_content.py covers the projector."""

import re

import pytest
from playwright.sync_api import expect

from streamglass.app.lessons.course import find_lesson_files
from tests.browser.driver import CAT_EXPERIMENT, IOI_EXPERIMENT, TRANSLATION_EXPERIMENT
from tests.browser.layout_audit import LANGUAGES, audit_layout, audit_worksheet
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.servers import run_server_thread

PHONE_SIZE = {"width": 390, "height": 700}
# Links within a sentence are exempt, as in WCAG 2.5.5. A radio button's target is its label.
LIST_SMALL_TARGETS_SCRIPT = """() => [...document.querySelectorAll("a, button, select, summary, input, .choices label")]
    .filter((element) => element.checkVisibility({ opacityProperty: true }))
    .filter((element) => !element.matches("p a, .card h2 a, sg-figure .viewport *, [type=radio], .visually-hidden"))
    .filter((element) => Math.min(element.offsetWidth, element.offsetHeight) < 40)
    .map((element) => element.outerHTML.slice(0, 100))"""
DRAW_MATRIX_SCRIPT = """async (availableSize) => {
    const staticUrl = document.querySelector("link[rel=icon]").href;
    const { createMatrixFigure } = await import(new URL("charts/matrix.js", staticUrl));
    const labels = [..."abcde"];
    const values = labels.map(() => labels.map(() => 0.2));
    const matrix = { name: "map", unit: "", values, scale: { limit: 1 }, rows: labels, columns: labels };
    return createMatrixFigure(matrix).drawFigure(availableSize).height;
}"""


@pytest.mark.parametrize("slug", find_lesson_files())
@pytest.mark.parametrize("language", LANGUAGES)
def test_worksheet_passes_layout_audit(create_driver, url, language, slug):
    driver = create_driver(url, locale=language)
    driver.load_page(f"lessons/{slug}/worksheet")
    assert audit_worksheet(driver.page) == []


def test_collected_gpt2_worksheet_is_whole_and_names_its_experiments(driver):
    ablated_experiment = IOI_EXPERIMENT | {"ablations": [{"station": "decoder.9.self_attn", "head": 9}]}
    for experiment, selection in (
        (ablated_experiment, {}),
        (IOI_EXPERIMENT, {"tool": "sampling", "sampling": {"temperature": 3}}),
        (IOI_EXPERIMENT, {"tool": "heads"}),
    ):
        driver.open_scene(experiment, **selection)
        driver.click_control("Collect")
        driver.page.get_by_label("Title").fill("Step")
        driver.click_control("Add to my lesson")
    driver.load_page("lessons/mine/worksheet")
    first_caption, *other_captions = driver.page.locator("figcaption").all_inner_texts()
    assert other_captions == [f"GPT-2 · {IOI_EXPERIMENT['text']}"] * 2
    assert first_caption == f"{other_captions[0]} · head 9.9 off"
    assert audit_worksheet(driver.page) == []


def test_small_matrix_grows_with_available_size(driver):
    driver.open_scene(CAT_EXPERIMENT)
    assert driver.page.evaluate(DRAW_MATRIX_SCRIPT, {"width": 1200, "height": 600}) == pytest.approx(600)


def test_sweep_of_t5_has_whole_columns_and_18_distinct_titles(create_driver, tmp_path):
    save_random_checkpoint("t5", tmp_path / "t5", num_layers=6, num_heads=8)
    with run_server_thread(models=tmp_path) as url:
        driver = create_driver(url, width=1366, height=650)
        driver.open_scene({"model": "t5", "text": "the red house"}, tool="sweep")
        findings, drawn_text = audit_layout(driver.page, "#tool"), driver.get_drawn_text("tool")
        driver.page.goto("about:blank")
    assert findings == []
    titles = re.findall(r"(?:en|de)coder (?:cross-\s?)?attention \d", " ".join(drawn_text))  # A title may wrap.
    assert len(set(titles)) == 18


def test_sweep_of_translator_has_whole_columns(create_driver, url):
    driver = create_driver(url, width=1280, height=650)
    driver.open_scene(TRANSLATION_EXPERIMENT | {"model": "tiny-translator"}, tool="sweep")
    assert audit_layout(driver.page, "#tool") == []


def test_try_scrolls_its_view_into_phone_viewport(create_driver, url):
    driver = create_driver(url, **PHONE_SIZE)
    driver.load_page("lessons/output#4")
    view = driver.page.locator("#views > .view")
    expect(view).not_to_be_in_viewport(ratio=0.5)
    driver.page.locator("button.try").first.click()
    expect(view).to_be_in_viewport(ratio=0.7)


@pytest.mark.parametrize("path", ["", "lessons", "lessons/output#4", "lessons/mask#7", "train"])
def test_phone_touch_targets_are_at_least_40_pixels(create_driver, url, path):
    driver = create_driver(url, **PHONE_SIZE)
    driver.page.goto(f"{url}/{path}")
    driver.page.locator("#training-controls button, main[aria-busy=false]:not(.train)").first.wait_for()
    driver.page.wait_for_load_state("networkidle")
    assert driver.page.evaluate(LIST_SMALL_TARGETS_SCRIPT) == []
    assert driver.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_phone_worksheet_has_one_column(create_driver, url):
    driver = create_driver(url, **PHONE_SIZE)
    driver.load_page("lessons/output/worksheet")
    offsets = driver.page.locator(".view:visible").evaluate_all("(views) => views.map((view) => view.offsetLeft)")
    assert len(offsets) > driver.page.locator(".views").count()
    assert len(set(offsets)) == 1
    assert audit_layout(driver.page, allows_page_scroll=True) == []
