"""Interventions applied through the UI reproduce the documented values."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import IOI_EXPERIMENT, TRANSLATION_EXPERIMENT


def test_default_scene_shows_two_views_and_suggestion_opens_leak_test(driver):
    driver.open_scene()
    page = driver.page
    assert driver.get_tokens() == ["me", "gusta", "la", "casa", "roja", "<GO>", "i", "like", "the", "red", "house"]
    assert page.locator("section.view:visible").count() == 2
    assert not page.evaluate("'Plotly' in window")
    driver.click_control("Switch off a mask")
    expect(page.locator("#tool")).to_contain_text("The future leaks: an earlier probability moved by 0.0768.")


def test_mask_switches_reproduce_leak_table(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.select_menu_item("Tools", "The leak test")
    driver.page.get_by_label("The text with another ending").fill("i like the casa me")
    driver.click_control("Compare")
    change_by_setting = {}
    for block in (1, 0, 1, 0):
        driver.toggle_mask(f"decoder block {block}")
        setting, displayed_change = driver.page.locator("#tool tr[aria-current=true] > *").all_inner_texts()
        rows = driver.get_table("tool")["rows"]
        assert [token for token, _ in rows] == ["<GO>", "i", "like", "the"]
        assert max(change for _, change in rows) == pytest.approx(float(displayed_change), abs=5e-5)
        change_by_setting[setting] = displayed_change
    assert change_by_setting == {"both": "0", "block 0 only": "0.0768", "block 1 only": "0.1651", "neither": "0.194"}
    assert driver.get_chip_labels() == []


def test_loss_and_parameters_show_documented_values(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.select_menu_item("Tools", "Loss")
    expected_summary = "Mean loss 3.292. The uniform baseline, with every token equally likely, is 2.485."
    expect(driver.page.locator("#tool")).to_contain_text(expected_summary)
    driver.click_target("tool", "row 0")
    assert driver.get_probabilities()["the"] == pytest.approx(0.589, abs=5e-4)
    expect(driver.page.locator("#output")).to_contain_text("True token “i”")
    driver.select_menu_item("Tools", "Parameters by part")
    expect(driver.page.locator("#tool h2")).to_contain_text("59,008 parameters")
    driver.click_target("tool", "decoder.0.cross_attn")
    expect(driver.page.locator("#inspector h2")).to_contain_text("Decoder block 0: cross-attention")


def test_head_ablation_shows_baseline_and_history_undoes_it(driver):
    driver.open_scene(IOI_EXPERIMENT)
    driver.click_control("Every head", within="#residual-stream")
    driver.click_target("tool", "decoder.10.self_attn/7")
    driver.click_control("Switch off")
    assert driver.get_chip_labels() == ["head 10.7 off"]
    assert "44.6% → 67.6%" in driver.get_drawn_text("output")
    driver.click_control("Close", within="#tool")
    driver.click_control("What changed")
    table = driver.get_table("residual-stream")
    ablated_column = table["columns"].index("attention 10")
    assert not any(table["rows"][13][1:ablated_column])
    assert all(table["rows"][13][ablated_column:])

    driver.page.reload()
    driver.wait_until_rendered()
    assert "44.6% → 67.6%" in driver.get_drawn_text("output")
    for _ in range(3):
        driver.page.go_back()
    expect(driver.page.locator("#chips")).to_be_hidden()
    driver.wait_until_rendered()
    assert driver.get_probabilities()["·Mary"] == pytest.approx(0.446, abs=5e-4)


@pytest.mark.parametrize(
    ("experiment", "stack", "block"),
    [
        ({"model": "llama", "text": "the cat sleeps on the"}, "decoder", "block 0"),
        ({"model": "bert", "text": "the [MASK] sleeps on the sofa"}, "encoder", "block 0"),
        ({"model": "t5", "text": "the cat sleeps", "target": "on the sofa"}, "decoder", "decoder block 0"),
    ],
    ids=["decoder", "encoder", "encoder-decoder"],
)
def test_head_ablation_and_mask_change_output_in_every_family(driver, experiment, stack, block):
    driver.open_scene(experiment)
    baseline = driver.get_probabilities()
    driver.click_control("Every head", within="#residual-stream")
    driver.click_target("tool", f"{stack}.1.self_attn/2")
    driver.click_control("Switch off")
    ablated = driver.get_probabilities()
    assert ablated != pytest.approx(baseline)
    driver.click_control("Close", within="#tool")
    driver.toggle_mask(block)
    assert driver.get_probabilities() != pytest.approx(ablated)
    assert len(driver.get_chip_labels()) == 2
    expected_predictions = driver.post_api("run", **driver.get_scene_state()["experiment"])["next"]
    assert list(driver.get_probabilities().values()) == pytest.approx(
        [prediction["probability"] for prediction in expected_predictions]
    )
    driver.click_control("Reset")
    assert driver.get_probabilities() == baseline


def test_chip_removes_only_its_own_intervention(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT, station="decoder.0.ffn")
    outputs = [driver.get_probabilities()["the"]]
    for name in ("Switch off", "its average"):
        driver.click_control(name)
        outputs.append(driver.get_probabilities()["the"])
    driver.click_control("Switches")
    for name in ("Positions", "Score scaling"):
        driver.click_control(name, "switch")
        outputs.append(driver.get_probabilities()["the"])
    assert len(set(outputs)) == 5
    driver.page.keyboard.press("Escape")
    driver.click_control("Undo: positions off")
    assert driver.get_chip_labels() == ["decoder FFN 0 averaged", "score scaling off"]


def test_model_switch_drops_inapplicable_interventions(driver):
    heads = [
        {"station": "decoder.10.self_attn", "head": 1},
        *({"station": "decoder.0.self_attn", "head": head} for head in (1, 7)),
    ]
    driver.open_scene(
        IOI_EXPERIMENT | {"ablations": heads, "masks": {"decoder.5": "none"}}, station="decoder.10.self_attn", head=1
    )
    driver.select_menu_item("Model:", "2017 Transformer (untrained)")
    expect(driver.page.locator("#status")).to_contain_text("head 10.1 off, head 0.7 off, block 5 mask off")
    driver.wait_until_rendered()
    assert driver.get_chip_labels() == ["decoder head 0.1 off"]
    assert driver.get_tokens()[0] == "me"


@pytest.mark.parametrize("model", ["lesson", "llama", "bert", "t5"])
def test_every_example_and_suggestion_runs_without_error(driver, model):
    driver.open_scene({"model": model, "text": "the"})
    page = driver.page
    items = page.locator(".menu", has=page.get_by_role("button", name="Examples")).locator(".menu-item")
    assert items.count() > 0
    for item in items.all():
        driver.click_control("Examples")
        item.click()
        driver.wait_until_rendered()
        expect(page.locator(".example-guide")).to_be_visible()
        if page.locator(".example-guide .primary").count():
            page.locator(".example-guide .primary").click()
            driver.wait_until_rendered()
            assert driver.get_chip_labels()
        expect(page.locator(".error-message:visible, .message")).to_have_count(0)
