import pytest
from playwright.sync_api import expect

from tests.browser.driver import GET_TABLE_SCRIPT
from tests.browser.layout_audit import audit_export, audit_layout
from tests.support.pictures import create_random_image, encode_image, save_random_vit
from tests.support.servers import run_server_thread


def read_column(driver, figure_index, column_index):
    table = driver.page.locator("#tool sg-figure").nth(figure_index).evaluate(GET_TABLE_SCRIPT)
    return [row[column_index] for row in table["rows"]]


def fetch_tensor(driver, name, **fields):
    return driver.post_api("tensor", experiment=driver.get_scene_state()["experiment"], name=name, **fields)["values"]


def test_vit_is_opened_from_picker_and_covered_and_ablated(create_driver, server_stack, tmp_path):
    save_random_vit(tmp_path / "random-vit")
    driver = create_driver(server_stack.enter_context(run_server_thread(models=tmp_path)), 1366, 650)
    page = driver.page
    driver.open_scene({"model": "lesson", "text": "me gusta"})
    driver.select_menu_item("Model", "random-vit")
    expect(page.locator("#tool h2")).to_have_text("The picture")
    baseline_probabilities = driver.get_probabilities()
    assert baseline_probabilities.keys() == {"tabby", "<b>espresso", "space shuttle"}

    driver.click_target("tool", "cover", 0, 5)  # a corner of the 4 × 6 patches
    assert driver.get_scene_state()["experiment"]["covered"] == [5, 6, 11, 12]
    assert driver.get_chip_labels() == ["4 patches covered"]
    assert driver.get_probabilities() != baseline_probabilities
    driver.press_keys("ArrowLeft", "ArrowLeft", "Enter")
    assert driver.get_scene_state()["experiment"]["covered"] == [3, 4, 5, 6, 9, 10, 11, 12]
    driver.press_keys("Enter")
    assert driver.get_scene_state()["experiment"]["covered"] == [6, 12]

    page.get_by_label("Head", exact=True).select_option(label="head 2")
    driver.wait_until_rendered()
    expected_weights = fetch_tensor(driver, "encoder.1.self_attn.pattern", head=2)[0]
    assert read_column(driver, 1, 2) == pytest.approx(expected_weights, abs=1e-4)
    driver.click_control("Switch off")
    assert driver.get_chip_labels() == ["2 patches covered", "head 1.2 off"]
    assert read_column(driver, 2, 2)[-1] == pytest.approx(max(fetch_tensor(driver, "probs")[0]), abs=1e-4)
    driver.click_control("FFN adds")
    expected_norms = [sum(value**2 for value in row) ** 0.5 for row in fetch_tensor(driver, "encoder.1.ffn.write")]
    assert read_column(driver, 1, 2) == pytest.approx(expected_norms, rel=1e-3)
    assert audit_layout(page, "#tool") == audit_export(page, "#tool") == []

    sample_probabilities = driver.get_probabilities()
    file = {"name": "photo.png", "mimeType": "image/png", "buffer": encode_image(create_random_image())}
    page.locator("#input-bar input[type=file]").set_input_files(file)
    expect(page.locator("#input-bar")).to_contain_text("Your file")
    driver.wait_until_rendered()
    assert driver.get_probabilities() != sample_probabilities
