"""Token-by-token generation."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT, IOI_EXPERIMENT
from tests.browser.firefox import REQUIRES_REQUEST_BODY

LLAMA_EXPERIMENT = {"model": "llama", "text": "the cat sleeps"}


def generate_token(driver):
    token_count = len(driver.get_tokens())
    driver.click_control("Next token")
    driver.wait_for_tokens(token_count + 1)
    driver.wait_until_rendered()


def test_generation_appends_token_ids_and_accepts_any_candidate(driver):
    driver.open_scene(IOI_EXPERIMENT)
    generate_token(driver)
    assert driver.get_tokens()[-2:] == ["·to", "·Mary"]
    assert driver.get_scene_state()["experiment"] == IOI_EXPERIMENT | {"continuation": [5335]}
    driver.click_control("Step back")
    assert driver.get_tokens()[-1] == "·to"
    driver.click_target("output", "token 606")
    assert driver.get_tokens()[-2:] == ["·to", "·them"]
    expect(driver.page.locator(".generated-text dd")).to_have_text("them")


def test_generation_applies_interventions_and_shows_baseline_text(driver):
    ablated_experiment = IOI_EXPERIMENT | {"ablations": [{"station": "decoder.0.ffn"}]}
    driver.open_scene(ablated_experiment)
    generate_token(driver)
    generate_token(driver)
    texts = [
        driver.post_api("generate", experiment=experiment, max_tokens=2)["text"].strip()
        for experiment in (ablated_experiment, IOI_EXPERIMENT)
    ]
    assert texts[0] != texts[1]
    expect(driver.page.locator(".generated-text dd")).to_have_text(texts)


def test_playback_matches_seeded_sampling_until_paused(driver):
    settings = {"temperature": 1.5, "top_k": 20, "seed": 7}
    driver.open_scene(LLAMA_EXPERIMENT, sampling=settings)
    input_token_count = len(driver.get_tokens())
    driver.page.get_by_role("button", name="Play").click()  # Playback never becomes idle, so do not wait for it.
    driver.wait_for_tokens(input_token_count + 3)
    driver.click_control("Pause")
    driver.page.wait_for_function(
        "(count) => JSON.parse(decodeURIComponent(location.hash.slice(4))).experiment.continuation.length === count",
        arg=len(driver.get_tokens()) - input_token_count,
    )
    generated_ids = driver.get_scene_state()["experiment"]["continuation"]
    expected_tokens = driver.post_api(
        "generate", experiment=LLAMA_EXPERIMENT, max_tokens=len(generated_ids), **settings
    )["tokens"]
    assert generated_ids == [token["id"] for token in expected_tokens]
    expect(driver.page.get_by_role("button", name="Play")).to_be_enabled()


def test_sampling_view_shows_tokens_removed_by_each_filter(driver):
    driver.open_scene(LLAMA_EXPERIMENT)
    driver.click_control("Picks the likeliest")
    assert [row[3] for row in driver.get_table("tool")["rows"]][:2] == [1, 0]
    driver.click_control("Sample at random")
    driver.page.get_by_label("top-k").fill("3")
    driver.wait_until_rendered()
    probabilities = [row[3] for row in driver.get_table("tool")["rows"]]
    assert sum(probabilities[:3]) == pytest.approx(1)
    assert not any(probabilities[3:])
    assert "cut by top-k" in driver.get_drawn_text("tool")
    driver.page.get_by_label("top-p").fill("0.05")
    driver.wait_until_rendered()
    assert "cut by top-p" in driver.get_drawn_text("tool")


def test_generation_stops_at_end_token(driver):
    experiment = {"model": "lesson", "text": "me gusta", "continuation": [9, 1]}
    driver.open_scene(experiment)
    assert driver.get_tokens()[-1] == "<EOS>"
    expect(driver.page.get_by_role("button", name="Next token")).to_be_disabled()
    expect(driver.page.locator("#output")).to_contain_text("it has finished")
    driver.click_target("output", f"token {driver.post_api('run', **experiment)['next'][0]['id']}")
    assert driver.get_scene_state()["experiment"] == experiment
    driver.click_control("Picks the likeliest")
    expect(driver.page.locator("#tool")).to_contain_text("No more tokens can be added")


def test_generated_text_is_decoded_by_engine(driver):
    driver.open_scene({"model": "gpt2", "text": "究極、究極、究極、"})
    generate_token(driver)
    generate_token(driver)
    expect(driver.page.locator(".generated-text dd")).to_have_text("究極")


def test_earlier_and_picked_tokens_are_not_attributed_to_intervention(driver):
    driver.open_scene(CAT_EXPERIMENT, example=0)
    for _ in range(3):
        generate_token(driver)
    driver.click_control("Switch off head 1.3")
    rows = driver.page.locator(".generated-text > *")
    expect(rows).to_have_text(["Written, with changes", "bed. The", "Baseline (no changes)", "sofa. The"])
    for _ in range(3):
        driver.click_control("Step back")
    driver.click_control("Close", within="#inspector")
    predictions = driver.post_api("run", **driver.get_scene_state()["experiment"])["next"]
    picked_token = next(token for token in predictions if token["text"] not in (" bed", " sofa"))
    driver.click_target("output", f"token {picked_token['id']}")
    expect(rows).to_have_text(
        ["On screen", picked_token["text"], "Written, with changes", "bed", "Baseline (no changes)", "sofa"]
    )


def test_sampling_settings_survive_greedy_mode(driver):
    settings = {"temperature": 2.5, "top_k": 7, "seed": 5}
    driver.open_scene(CAT_EXPERIMENT, tool="sampling", sampling=settings)
    sampled_rows = driver.get_table("tool")["rows"]
    driver.click_control("Greedy (the likeliest)")
    assert driver.get_table("tool")["rows"][0][3] == 1
    expect(driver.page.get_by_role("button", name="Picks the likeliest")).to_be_visible()
    driver.click_control("Sample at random")
    assert driver.get_scene_state()["selection"]["sampling"] == settings
    assert driver.get_table("tool")["rows"] == sampled_rows


@REQUIRES_REQUEST_BODY
def test_seed_is_used_or_rejected_with_message(driver):
    driver.open_scene(CAT_EXPERIMENT, tool="sampling", sampling={"temperature": 3})
    seed_input, error_note = driver.page.get_by_label("Seed", exact=True), driver.page.locator(".seed-error")
    with driver.page.expect_request(lambda request: '"seed":12345678901}' in (request.post_data or "")):
        seed_input.fill("12345678901")
    expect(error_note).to_be_hidden()
    seed_input.fill("9" * 17)
    expect(error_note).to_be_visible()
    expect(error_note).to_contain_text("The one in use is 12345678901.")
    seed_input.blur()
    expect(seed_input).to_have_value("12345678901")
