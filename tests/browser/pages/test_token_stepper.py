"""The "Follow a token" stepper: its route, the hidden answer, playback and version 1 links."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT, TRANSLATION_EXPERIMENT
from tests.browser.layout_audit import audit_layout


def get_step(driver):
    selection = driver.get_scene_state()["selection"]
    return selection.get("station"), selection.get("focus") or selection.get("tool")


def wait_for_step(driver, title):
    expect(driver.page.locator(".token-stepper b")).to_have_text(title)
    driver.wait_until_rendered()


def test_clicker_reveals_answer_only_after_last_sublayer(driver):
    driver.open_scene(CAT_EXPERIMENT)
    page, run = driver.page, driver.post_api("run", **CAT_EXPERIMENT)
    top_token = run["next"][0]["text"].strip()
    driver.press_keys("p", "h", "PageDown")
    wait_for_step(driver, "Tokenization")
    marker_positions = {}
    # The step count of each preceding stage: tokenization, the embedding, then attention and FFN in each block.
    for step_count in [1, 2, *[9, 5] * 3]:
        for _ in range(step_count):
            page.keyboard.press("PageDown")
        driver.wait_until_rendered()
        marker_x = driver.get_figure("residual-stream").evaluate("({drawing}) => drawing.marker.x")
        marker_positions.setdefault(page.inner_text(".token-stepper b").partition(" · ")[0], marker_x)
        assert top_token not in str(
            [page.inner_text("main"), driver.get_drawn_text("residual-stream"), driver.get_table("residual-stream")]
        )
    sublayers = [f"{kind} {block}" for block in range(3) for kind in ("Attention", "FFN")]
    assert list(marker_positions) == ["Embedding", *sublayers, "Output"]
    assert list(marker_positions.values()) == sorted(set(marker_positions.values()))
    driver.press_keys("ArrowRight")
    assert f"·{top_token}" in driver.get_drawn_text("residual-stream")
    assert f"·{top_token}" in driver.get_probabilities()
    for _ in range(6):
        page.keyboard.press("PageUp")
    driver.wait_until_rendered()
    assert driver.get_table("residual-stream")["rows"][-2][-1] is None  # The last sublayer is pending again.


def test_route_appends_sampled_token_with_intervention(driver):
    experiment = CAT_EXPERIMENT | {"ablations": [{"station": "decoder.1.self_attn", "head": 3, "mode": "zero"}]}
    sampling = {"temperature": 2, "seed": 5}
    expected_token = driver.post_api("sampling", experiment=experiment, **sampling)["pick"]
    driver.open_scene(experiment, ride=True, station="decoder.out", focus="softmax", sampling=sampling)
    driver.click_control("Next step")
    driver.click_control("Append the token")
    wait_for_step(driver, "KV cache")
    assert driver.get_table("tool")["rows"][-1][:2] == [expected_token["text"].replace(" ", "·"), "computed now"]
    driver.click_control("Previous step")
    wait_for_step(driver, "Sampling")
    assert len(driver.get_tokens()) == 5


def test_skip_block_crosses_both_stacks(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.click_control("Follow a token")
    titles = []
    while driver.page.get_by_role("button", name="Skip block").is_enabled():
        driver.click_control("Skip block")
        titles.append(driver.page.inner_text(".token-stepper b").partition(" · ")[0])
    stages = ["embedding", "attention 0", "attention 1", "output"]
    assert titles == [*(f"{stack} {stage}" for stack in ("Encoder", "Decoder") for stage in stages), "Sampling"]
    driver.click_control("Stop following")
    expect(driver.page.locator(".token-stepper, #tool:visible")).to_have_count(0)


@pytest.mark.parametrize(("motion", "transition_duration"), [("no-preference", "0.6s"), ("reduce", "0s")])
def test_version_1_link_plays_and_pauses(create_driver, url, motion, transition_duration):
    driver = create_driver(url, is_isolated=True, reduced_motion=motion)
    driver.open_scene(CAT_EXPERIMENT, ride=True, station="decoder.0.self_attn")
    page = driver.page
    page.clock.install()
    driver.click_control("Play the steps")
    page.clock.fast_forward(3600)
    wait_for_step(driver, "Attention 0 · Scores")
    driver.click_control("Pause the steps")
    page.clock.fast_forward(10000)
    wait_for_step(driver, "Attention 0 · Scores")
    assert get_step(driver) == ("decoder.0.self_attn", "scores")
    expect(page.locator("#residual-stream .token-marker")).to_have_css("transition-duration", transition_duration)


def test_marker_and_step_menu_are_not_truncated(driver):
    experiment = {"model": "tiny-bert", "text": "The [MASK] sleeps on the sofa."}
    driver.open_scene(experiment, ride=True, station="encoder.0.self_attn", focus="softmax")
    expect(driver.page.locator("#residual-stream .token-marker")).to_have_text("[MASK]")
    assert audit_layout(driver.page, "#residual-stream .token-marker") == []
    assert audit_layout(driver.page, "#inspector > header") == []


def test_opening_a_tool_at_a_tool_step_ends_the_route(driver):
    driver.open_scene(CAT_EXPERIMENT)
    driver.page.get_by_role("button", name="Follow a token").click()
    wait_for_step(driver, "Tokenization")
    driver.page.get_by_role("button", name="Why?").click()
    expect(driver.page.locator(".token-stepper")).to_have_count(0)
    assert "ride" not in driver.get_scene_state()["selection"]
