"""Runs axe-core on each page type, in both themes."""

from pathlib import Path

import pytest

from tests.browser.driver import CAT_EXPERIMENT, TRANSLATION_EXPERIMENT, encode_fragment

AXE_SOURCE = (Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js").read_text("utf-8")
AUDIT_SCRIPT = """async () => {
    const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
    const { violations } = await axe.run({ runOnly, resultTypes: ["violations"], preload: false });
    return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.target} ${node.failureSummary}`));
}"""
PAGE_PATHS = {
    "example": encode_fragment(CAT_EXPERIMENT, example=0),
    "head": encode_fragment(
        TRANSLATION_EXPERIMENT | {"masks": {"decoder.0": "none"}},
        station="decoder.0.cross_attn",
        head=1,
        key=0,
        tool="why",
    ),
    "code": encode_fragment(CAT_EXPERIMENT, station="decoder.0.ffn", tab="code", tool="cost"),
    "course": "lessons",
    "lesson": "lessons/belt#2",
    "question": "lessons/belt#99",
    "glossary": "lessons/glossary",
    "editor": "lessons/editor",
    "worksheet": "lessons/mask/worksheet",
    "train": "train",
    "api": "docs",
}


def find_violations(page):
    page.evaluate(f"() => {{ if (!window.axe) {{ {AXE_SOURCE} }} }}")
    violations = []
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        violations += [f"{theme}: {violation}" for violation in page.evaluate(AUDIT_SCRIPT)]
    return violations


@pytest.mark.parametrize("name", PAGE_PATHS)
def test_page_has_no_axe_violations_and_fits_phone_width(create_driver, url, name):
    page = create_driver(url, reduced_motion="reduce").page
    assert page.goto(f"{url}/{PAGE_PATHS[name]}", wait_until="networkidle").ok
    page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
    assert find_violations(page) == []
    canvases_with_table = page.locator("sg-figure:has(.figure-footer > button) canvas:visible")
    assert page.locator("canvas:visible").count() == canvases_with_table.count()
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_classroom_controls_have_no_axe_violations(create_driver, url):
    driver = create_driver(url, reduced_motion="reduce")
    driver.open_scene(CAT_EXPERIMENT)
    driver.press_keys("p", "h", "PageDown", "PageDown")
    driver.select_menu_item("Classroom", "One-minute tour")
    assert find_violations(driver.page) == []
    driver.click_control("Classroom")
    assert find_violations(driver.page) == []
    driver.page.get_by_text("Share", exact=True).click()
    driver.page.locator("#share-link").wait_for()
    assert find_violations(driver.page) == []
