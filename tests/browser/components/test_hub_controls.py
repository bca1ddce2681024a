"""Adding and removing a Hugging Face model in the picker, and opening a link to one."""

import re

from playwright.sync_api import expect

from streamglass.model.registry import download
from tests.support.mock_hub import MAIN_COMMIT, download_in_process, use_mock_hub
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.servers import OPERATOR_TOKEN, run_server_thread

EXPERIMENT = {"model": "acme/tiny", "text": "The cat"}


def test_only_operator_adds_and_removes_hub_model(server_stack, create_driver, monkeypatch, tmp_path):
    monkeypatch.setattr(download, "download_model", download_in_process)
    directory = save_random_checkpoint("gpt2", tmp_path / "checkpoint")
    hub = server_stack.enter_context(use_mock_hub(directory, tmp_path / "cache", monkeypatch))
    url = server_stack.enter_context(run_server_thread())
    driver = create_driver(url, 1366, 650)
    driver.expected_failures += ["404"]
    page, pinned_experiment = driver.page, EXPERIMENT | {"model": f"acme/tiny@{MAIN_COMMIT}"}
    status, picker = page.locator("#status"), page.get_by_role("button", name=re.compile("^Model:"))
    name_field = page.get_by_label("Any Hugging Face model")
    driver.open_scene(EXPERIMENT)
    expect(status).to_contain_text("streamglass pull acme/tiny")
    expect(name_field).to_have_count(0)

    page.goto(f"{url}/?token={OPERATOR_TOKEN}#{page.url.partition('#')[2]}")
    expect(status).to_contain_text("acme/tiny is not on this server yet")
    assert hub.request_paths == []
    driver.click_control("Download it from Hugging Face")
    page.wait_for_url(lambda address: MAIN_COMMIT in address)
    assert driver.get_scene_state()["experiment"] == pinned_experiment

    picker.click()
    assert page.locator(":popover-open").evaluate("menu => menu.scrollHeight <= menu.clientHeight")
    name_field.fill("acme/other@absent")
    name_field.press("Enter")
    expect(page.locator(".hub-form").get_by_role("alert")).to_contain_text("no branch, tag or commit “absent”")
    name_field.fill(f" {hub.url}/acme/other ")
    name_field.press("Enter")
    expect(picker).to_have_accessible_name("Model: acme/other")

    picker.click()
    page.get_by_role("button", name="Remove acme/other").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator(".removable-item")).to_have_count(1)
    assert driver.get_scene_state()["experiment"] == EXPERIMENT | {"model": "tiny-gpt"}
