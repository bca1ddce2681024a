"""Attribution, sweeps and patching over a prompt set, and the editor of a set."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.layout_audit import audit_export

EXPERIMENT = {"model": "tiny-gpt", "text": "The cat eats"}
TABLE = (
    "clean;corrupted;positive;negative\r\n"
    "¿Dónde está el Louvre? Está en;¿Dónde está el Kremlin? Está en; París;Moscú\r\n"
)


def get_spread_table(driver):
    return driver.page.locator("#tool sg-figure").last.evaluate("({figure}) => figure.getTable()")


def test_views_show_servers_values_for_bundled_set_with_interventions(driver):
    experiment = EXPERIMENT | {"ablations": [{"station": "decoder.0.self_attn", "head": 1}]}
    pairs = driver.post_api("prompt-set", model="tiny-gpt", preset="induction", pair_count=3)["pairs"]
    driver.open_scene(experiment)
    for tool, endpoint in [("why", "attribution"), ("sweep", "sweep"), ("patch", "patching")]:
        driver.navigate_to_scene(experiment, tool=tool, prompts={"choice": "induction", "pairCount": 3})
        driver.click_control("A prompt set")
        result = driver.post_api(f"prompt-set/{endpoint}", experiment=experiment, pairs=pairs)
        leader = max(result["parts"], key=lambda part: abs(part["mean"]))
        first_row = get_spread_table(driver)["rows"][0]
        assert first_row[1:] == pytest.approx([leader["mean"], leader["std"], *leader["values"]], abs=1e-4)
        expect(driver.page.locator("#tool .summary")).to_contain_text(f"{result['baseline']['mean']:+.2f}")
        header = driver.page.locator("#tool > header")
        expect(header).to_have_attribute("data-provenance", re.compile("Induction, 3 pairs"))
        assert audit_export(driver.page, "#tool") == []


def test_template_draft_and_submitted_set_survive_reload_and_model_switch(driver):
    page = driver.page
    driver.expected_failures.append(422)  # the template has no mask token for Tiny BERT
    driver.open_scene(EXPERIMENT, tool="why", overSet=True)
    driver.click_control("Edit the set")
    driver.click_control("Template")
    page.get_by_label("Slots").fill("country/city: France/Paris, Peru/Lima")
    page.reload()
    driver.click_control("Edit the set")
    expect(page.locator(".set-preview tbody tr")).to_have_count(2)
    driver.click_control("Use this set")
    expect(page.locator("dialog")).to_have_count(0)
    page.reload()
    expect(page.locator("#tool .set-example")).to_contain_text("The capital of Peru is")
    page.get_by_label("Prompt set").select_option(label="Induction")
    expect(page.locator("#tool .set-example")).to_contain_text("Yesterday")
    driver.select_menu_item("Tiny GPT", "Tiny BERT")
    assert "Peru/Lima" in driver.get_scene_state()["selection"]["prompts"]["template"]["slots"]


def test_windows_1252_file_opens_and_unequal_pair_is_named(driver):
    page = driver.page
    driver.expected_failures.append(422)
    driver.open_scene(EXPERIMENT, tool="why", overSet=True)
    driver.click_control("Edit the set")
    driver.click_control("Table or CSV")
    file = {"name": "pairs.csv", "mimeType": "text/csv", "buffer": (TABLE + "<b>a;a;the\r\n").encode("cp1252")}
    page.locator("dialog input[type=file]").set_input_files(file)
    expect(page.locator("dialog [role=alert]")).to_contain_text("Row 3: In pair 2, “<b>a” has")
    page.set_viewport_size({"width": 375, "height": 500})
    expect(page.locator("dialog [role=alert]")).to_be_in_viewport(ratio=1)
    driver.click_control("Use this set")
    assert "prompts" not in driver.get_scene_state()["selection"]
    table_field = page.get_by_label("Pairs, typed or pasted")
    table_field.fill(table_field.input_value().replace("<b>a;a;the", ""))
    driver.click_control("Use this set")
    expect(page.locator("#tool .set-example")).to_contain_text("Está en” Right: ·París. Wrong: ·Moscú.")
    expect(page.locator("#tool .summary")).to_contain_text("1 of 1")


def test_damaged_set_in_link_leaves_editor_usable(driver):
    driver.expected_failures.append(422)
    driver.open_scene()
    for prompts in (7, {"choice": "table", "table": 5}, {"choice": "template", "template": "x"}):
        driver.navigate_to_scene({"model": "lesson", "text": "la casa"}, tool="sweep", overSet=True, prompts=prompts)
        expect(driver.page.locator("#tool .note:is(.error, .hint)")).to_be_visible()
        driver.click_control("Edit the set")
        driver.click_control("Table or CSV")
        driver.page.get_by_label("Pairs, typed or pasted").fill("clean,corrupted,positive\nla casa,me gusta,the")
        driver.click_control("Use this set")
        expect(driver.page.locator("#tool .summary")).to_contain_text("matters most")


def test_examples_are_valid_for_closed_vocabulary(driver):
    driver.open_scene({"model": "lesson", "text": "la casa"}, tool="why", overSet=True)
    driver.click_control("Edit the set")
    expect(driver.page.locator(".set-preview tbody tr")).to_have_count(16)
    driver.click_control("Table or CSV")
    driver.click_control("Use this set")
    expect(driver.page.locator("#tool .set-example")).to_contain_text("“me gusta” Right: gusta. Wrong: la.")


def test_patching_shows_partial_results_that_lack_first_positions(driver):
    """The longest pair is last, so each partial result has fewer positions than the matrix has rows."""
    rows = [
        "clean,corrupted,positive",
        *["The cat eats,The dog eats,fish"] * 4,
        "A black cat eats,A black dog eats,fish",
    ]
    driver.open_scene(EXPERIMENT, tool="patch", overSet=True, prompts={"choice": "table", "table": "\n".join(rows)})
    assert [row[0] for row in driver.get_table("tool")["rows"]] == ["A", "·black", "·cat/·dog", "·eats"]
