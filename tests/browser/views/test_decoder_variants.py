"""The views draw the structure of parallel blocks, partial RoPE, QK-norm and sliding windows."""

import pytest
from playwright.sync_api import expect

from tests.browser.layout_audit import audit_export

TEXT = "the cat sat on the mat"
ATTENTION = "decoder.1.self_attn"


def test_parallel_ffn_reads_block_input_and_rope_is_partial(driver):
    driver.open_scene({"model": "gpt_neox", "text": TEXT}, station="decoder.1.ffn")
    assert {"block input", "4 / 8"} <= set(driver.get_drawn_text("inspector"))
    expect(driver.page.locator("#residual-stream")).to_contain_text("side by side")
    assert audit_export(driver.page, "#inspector") == []
    driver.click_target("inspector", "decoder.1.ffn.read", 2, 3)
    driver.page.locator(".explanation .input.largest").click()
    driver.wait_until_rendered()
    assert driver.get_scene_state()["selection"]["cell"] == {"name": "decoder.0.ffn.stream", "index": [2, 3]}


def test_qk_norm_is_explained_and_window_follows_mask_switch(driver):
    def count_visible_keys():
        return sum(value is not None for value in driver.get_table("inspector")["rows"][-1][1:])

    experiment = {"model": "qwen3", "text": TEXT}
    driver.open_scene(experiment, station=ATTENTION, focus="qkv")
    driver.click_target("inspector", f"{ATTENTION}.k_unrotated", 1, 5)
    expect(driver.page.locator(".explanation")).to_contain_text("RMSNorm")
    driver.click_control("← keys before the norm")
    tensor = driver.post_api("tensor", experiment=experiment, name=f"{ATTENTION}.k_unnormalized", head=0)
    value = float(driver.page.locator(".formula .result").get_attribute("data-value"))
    assert value == pytest.approx(tensor["values"][1][5])

    driver.navigate_to_scene(experiment, tool="cache", cacheSublayer=ATTENTION)
    statuses, token_count = [row[1] for row in driver.get_table("tool")["rows"]], len(driver.get_tokens())
    assert statuses == ["outside the window"] * (token_count - 4) + ["computed now"] * 4

    driver.navigate_to_scene(experiment, station=ATTENTION)
    assert count_visible_keys() == 4
    driver.page.locator("#inspector").get_by_role("switch", name="sliding window").click()
    driver.wait_until_rendered()
    assert count_visible_keys() == token_count
