"""Finds layout faults in a rendered page or an export.

Each function returns findings, which start with `hidden overflow`, `cut label`, `overlapping text` or `small text`.
"""

from pathlib import Path

import pytest
from playwright.sync_api import Page

from streamglass.app.i18n.languages import SOURCE_LANGUAGE, get_languages

# Test parameters. Only `make languages` selects the translations.
TRANSLATIONS = [pytest.param(code, marks=pytest.mark.languages) for code in get_languages() if code != SOURCE_LANGUAGE]
LANGUAGES = [SOURCE_LANGUAGE, *TRANSLATIONS]
AUDIT_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
PROJECTOR_SIZE = {"width": 1024, "height": 768}
# The printable area of A4 with the worksheet's 14 mm margins, in CSS pixels.
PRINT_SIZE = {"width": 688, "height": 1016}
# Minimum font sizes in pixels. On paper 8 px is 6 pt, and an export is about 2,000 px wide.
MIN_PROJECTOR_FONT_SIZE = 12
MIN_PRINT_FONT_SIZE = 8
MIN_EXPORT_FONT_SIZE = 18


def call_audit(page: Page, method: str, **options: object) -> list[str]:
    return page.evaluate(f"(options) => {{ {AUDIT_SCRIPT}; return layoutAudit.{method}(options); }}", options)


def audit_layout(
    page: Page, selector: str = "body", *, min_font_size: float = 0, allows_page_scroll: bool = False
) -> list[str]:
    """Audit the element `selector` and its descendants. `allows_page_scroll` permits vertical scrolling of the page."""
    return call_audit(
        page, "auditPage", selector=selector, minFontSize=min_font_size, allowsPageScroll=allows_page_scroll
    )


def audit_worksheet(page: Page) -> list[str]:
    """Audit the open worksheet with print styles. A picture that is taller than a page would be sliced."""
    page.set_viewport_size(PRINT_SIZE | {"width": PRINT_SIZE["width"] + 20})  # The scrollbar is not printed.
    page.emulate_media(media="print")
    heights = page.locator(".views").evaluate_all("(elements) => elements.map((element) => element.offsetHeight)")
    findings = [f"hidden overflow: a picture is {height}px high" for height in heights if height > PRINT_SIZE["height"]]
    return findings + audit_layout(page, min_font_size=MIN_PRINT_FONT_SIZE, allows_page_scroll=True)


def audit_export(page: Page, view_selector: str) -> list[str]:
    """Export the view `view_selector`, and audit the PNG. The SVG has the same marks."""
    call_audit(page, "startRecording")
    page.locator(f"{view_selector} .view-actions button:has([data-icon=download])").first.dispatch_event("click")
    page.locator(".export-preview").wait_for(state="attached")
    findings = call_audit(page, "auditExport", minFontSize=MIN_EXPORT_FONT_SIZE)
    page.locator("dialog.dialog").evaluate("(dialog) => { dialog.close(); dialog.remove(); }")
    return findings
