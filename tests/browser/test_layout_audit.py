"""Checks that the layout audit reports each kind of fault, on deliberately broken pages and figures."""

import pytest

from tests.browser.driver import CAT_EXPERIMENT
from tests.browser.layout_audit import audit_export, audit_layout

LONG_TEXT = "a label that is much too long for its box"
ABSOLUTE_STYLE = "position: absolute; top: 50px"
# Replaces the figure of the loss view with one that has `marks`, and is `extraHeight` higher than its viewport.
REPLACE_FIGURE_SCRIPT = """(element, [marks, extraHeight]) => {
    const drawFigure = ({ width, height }) => ({ width, height: height + extraHeight, marks });
    element.figure = { ...element.figure, legend: [], drawFigure };
}"""


def list_kinds(findings):
    return sorted({finding.split(":")[0] for finding in findings})


def create_text_mark(x, y, text=LONG_TEXT, **options):
    return {"type": "text", "x": x, "y": y, "text": text, **options}


def test_audit_reports_each_dom_fault(driver):
    cases = [
        (f"<p style='width: 60px'>{LONG_TEXT}</p><p><b>two</b><i>words</i></p>", []),
        (f"<p style='width: 60px; height: 20px; overflow: hidden'>{LONG_TEXT}</p>", ["hidden overflow"]),
        (f"<p style='width: 60px; height: 20px; overflow: auto'>{LONG_TEXT}</p>", ["hidden overflow"]),
        (f"<input style='width: 60px' value='{LONG_TEXT}'>", ["hidden overflow"]),
        ("<p style='height: 3000px'>page</p>", ["hidden overflow"]),
        (
            f"<p style='width: 60px; overflow: hidden; white-space: pre; text-overflow: ellipsis'>{LONG_TEXT}</p>",
            ["cut label"],
        ),
        (f"<p class='view' style='width: 60px; white-space: pre'>{LONG_TEXT}</p>", ["cut label"]),
        (f"<select style='width: 60px'><option>{LONG_TEXT}</option></select>", ["cut label"]),
        (f"<svg width='60' height='30'><text y='20'>{LONG_TEXT}</text></svg>", ["cut label"]),
        (f"<p style='{ABSOLUTE_STYLE}'>first</p><p style='{ABSOLUTE_STYLE}'>second</p>", ["overlapping text"]),
        ("<p style='font-size: 9px'>small</p>", ["small text"]),
    ]
    for html, expected_kinds in cases:
        driver.page.set_content(f"<!doctype html>{html}")
        assert list_kinds(audit_layout(driver.page, min_font_size=12)) == expected_kinds, html


@pytest.mark.parametrize("is_export", [False, True])
def test_audit_reports_each_canvas_fault(driver, is_export):
    cases = [
        # The bounding boxes of these parallel labels intersect, but the labels do not.
        ([create_text_mark(x, 80, "parallel", angle=-45) for x in (20, 45)], 0, []),
        ([], 300, [] if is_export else ["hidden overflow"]),
        ([create_text_mark(10, 20, maxWidth=220, size=16)], 0, ["cut label"]),
        ([create_text_mark(-60, 20)], 0, ["cut label"]),
        ([create_text_mark(10, 20), create_text_mark(30, 24)], 0, ["overlapping text"]),
        ([create_text_mark(10, 40), create_text_mark(40, 80, "crossing", angle=-70)], 0, ["overlapping text"]),
        ([create_text_mark(10, 20, size=6)], 0, ["small text"]),
    ]
    driver.open_scene(CAT_EXPERIMENT, tool="loss")
    driver.page.locator("#tool").get_by_role("button", name="Enlarge or shrink").click()
    for marks, extra_height, expected_kinds in cases:
        driver.get_figure("tool").evaluate(REPLACE_FIGURE_SCRIPT, [marks, extra_height])
        if is_export:
            findings = audit_export(driver.page, "#tool")
        else:
            findings = audit_layout(driver.page, "#tool", min_font_size=10)
        assert list_kinds(findings) == expected_kinds, marks
