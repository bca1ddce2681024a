"""The tokenization and KV cache views: their numbers against the API, and their layout."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT, IOI_EXPERIMENT, TRANSLATION_EXPERIMENT
from tests.browser.layout_audit import MIN_PROJECTOR_FONT_SIZE, PROJECTOR_SIZE, audit_export, audit_layout

RARE_WORD_EXPERIMENT = {"model": "tiny-gpt", "text": "The sleepiest cat"}


def get_column(driver, index):
    return [row[index] for row in driver.get_table("tool")["rows"]]


def test_clicker_applies_merges_until_model_tokens(driver):
    trace = driver.post_api("merges", **RARE_WORD_EXPERIMENT)
    tokens = driver.post_api("run", **RARE_WORD_EXPERIMENT)["tokens"]["decoder"]
    driver.open_scene(RARE_WORD_EXPERIMENT, station="decoder.embed")
    driver.click_control("Tokenization", within="#inspector")
    assert trace["merges"]
    for index, merge in enumerate(trace["merges"]):
        assert len(get_column(driver, 0)) == len(tokens) + len(trace["merges"]) - index
        driver.press_keys("PageDown")
        merged_text = merge["symbols"][merge["index"]]["text"]
        expect(driver.page.locator("#tool .summary")).to_contain_text(
            f"“{merged_text}”, by the rule of rank {merge['rank']}."
        )
    assert get_column(driver, 1) == [str(token["id"]) for token in tokens]
    driver.fill_text(CAT_EXPERIMENT["text"])
    expect(driver.page.locator("#tool .summary")).to_contain_text("whole, with no merges")


def test_cache_grows_by_one_row_unless_mask_is_off(create_driver, url):
    driver = create_driver(url, width=1366, height=650)
    driver.open_scene(CAT_EXPERIMENT, cacheSublayer="decoder.1.self_attn", cacheHead=3)
    driver.click_control("KV cache")
    assert get_column(driver, 1) == ["computed now"] * 5
    driver.click_control("Next token")
    expect(driver.page.locator("#tool")).to_contain_text(f"= {2 * 3 * 4 * 6 * 24:,} numbers")
    assert get_column(driver, 1) == ["reused"] * 5 + ["computed now"]
    experiment = driver.get_scene_state()["experiment"]
    pattern = driver.post_api("tensor", experiment=experiment, name="decoder.1.self_attn.pattern", head=3)["values"]
    assert get_column(driver, 2) == pytest.approx(pattern[-1], abs=1e-4)
    driver.open_scene(experiment | {"masks": {"decoder.0": "none"}}, tool="cache")
    assert get_column(driver, 1) == ["computed again"] * 6


def test_cache_names_heads_that_share_keys(driver):
    config = driver.page.request.get(f"{driver.url}/api/models/llama").json()["config"]
    head_count, group_count = config["heads"], config["kv_heads"]
    driver.open_scene({"model": "llama", "text": "the cat"}, tool="cache", cacheHead=head_count - 1)
    expect(driver.page.locator("#tool")).to_contain_text(
        f"Heads {head_count - head_count // group_count} to {head_count - 1} share these keys and values, "
        f"so the {head_count} heads count as {group_count} in the cache."
    )


def test_cross_attention_cache_is_fixed(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT, tool="cache", cacheSublayer="decoder.0.cross_attn")
    source_tokens = driver.post_api("run", **TRANSLATION_EXPERIMENT)["tokens"]["encoder"]
    assert get_column(driver, 1) == ["fixed"] * len(source_tokens)


@pytest.mark.parametrize("tool", ["merges", "cache"])
def test_view_passes_layout_audit(create_driver, url, tool):
    driver = create_driver(url, **PROJECTOR_SIZE)
    driver.open_scene(IOI_EXPERIMENT | {"continuation": [5335]}, tool=tool, merge=9)
    findings = audit_export(driver.page, "#tool")
    driver.press_keys("p")
    findings += audit_layout(driver.page, "#tool", min_font_size=MIN_PROJECTOR_FONT_SIZE)
    driver.press_keys("p")
    driver.page.set_viewport_size({"width": 390, "height": 844})
    driver.wait_until_rendered()
    assert findings + audit_layout(driver.page, "#tool", allows_page_scroll=True) == []
