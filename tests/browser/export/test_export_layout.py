"""Audits the layout of every view's export, and checks that it names the view's settings."""

import pytest

from tests.browser.driver import CAT_EXPERIMENT, IOI_EXPERIMENT, TRANSLATION_EXPERIMENT
from tests.browser.export.test_export import ExportDialog, list_svg_texts
from tests.browser.layout_audit import LANGUAGES, audit_export

LIST_TOOLS_SCRIPT = """async () => {
    const staticUrl = document.querySelector("link[rel=icon]").href;
    const { listTools } = await import(new URL("views/registry.js", staticUrl));
    const { scene } = await import(new URL("pages/explorer/main.js", staticUrl));
    return listTools(scene.snapshot).map(({ id }) => id);
}"""
OTHER_INPUT = {"text": "The dog sleeps on the"}
# Selections that reach the other tabs and states of the tools.
TOOL_VARIANTS = [
    {"tool": "patch", "other": OTHER_INPUT},
    {"tool": "patch", "other": OTHER_INPUT, "patching": "stream"},
    {"tool": "patch", "other": OTHER_INPUT, "patching": "head"},
    {"tool": "lens", "lens": "track"},
    {"tool": "neurons", "tab": "passages"},
    {"tool": "sampling", "sampling": {"temperature": 3}},
    {"tool": "positions", "tab": "waves"},
    {"tool": "positions", "tab": "scaling"},
]


def audit_scene_exports(driver, experiment, selections):
    """Audit the export of each view that a selection opens in the loaded page, and of every view for the first."""
    findings = []
    for index, selection in enumerate(selections):
        driver.navigate_to_scene(experiment, **selection)
        view_ids = driver.page.locator(".view:visible").evaluate_all("(views) => views.map(({ id }) => id)")
        for view_id in ["tool"] if index else view_ids:
            findings += [f"{view_id} {selection}: {item}" for item in audit_export(driver.page, f"#{view_id}")]
    return findings


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_export_passes_layout_audit(create_driver, url, language):
    driver = create_driver(url, locale=language)
    driver.open_scene(CAT_EXPERIMENT)
    tools = [{"tool": tool} for tool in driver.page.evaluate(LIST_TOOLS_SCRIPT)]
    assert len(tools) > 10
    selections = [{"station": "decoder.1.self_attn", "head": 3}, *tools, *TOOL_VARIANTS]
    assert audit_scene_exports(driver, CAT_EXPERIMENT, selections) == []


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("experiment", "tools"),
    [
        (TRANSLATION_EXPERIMENT, ["sweep", "why", "leak"]),
        (IOI_EXPERIMENT | {"text": "Telecommunications responsibilities notwithstanding"}, ["lens", "loss"]),
    ],
    ids=["translator", "gpt2"],
)
def test_exports_with_long_labels_pass_layout_audit(create_driver, url, language, experiment, tools):
    selections = [{"station": "decoder.0.ffn"}, *({"tool": tool} for tool in tools)]
    driver = create_driver(url, locale=language)
    driver.open_scene(experiment)
    assert audit_scene_exports(driver, experiment, selections) == []


@pytest.mark.parametrize(
    ("selection", "expected_text"),
    [
        ({"tool": "sweep", "sweepMode": "mean"}, "In its place: its average"),
        ({"tool": "sampling", "sampling": {"temperature": 2, "seed": 41}}, "Seed: 41"),
        ({"tool": "leak", "rewrite": "The cat sleeps in a"}, "The text with another ending: The cat sleeps in a"),
    ],
)
def test_export_shows_setting_values(driver, selection, expected_text):
    driver.open_scene(CAT_EXPERIMENT, **selection)
    assert expected_text in "".join(list_svg_texts(ExportDialog(driver, "#tool").download_svg()))
