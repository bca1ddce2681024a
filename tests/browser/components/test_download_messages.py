"""Downloads that continue across pages and model choices."""

from playwright.sync_api import expect

from tests.app.helpers import wait_until
from tests.browser.driver import TRANSLATION_EXPERIMENT
from tests.support.mock_downloads import MockDownloads
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.servers import run_server_thread


def test_download_continues_across_pages_and_model_choices(server_stack, create_driver, monkeypatch, tmp_path):
    downloads = MockDownloads(monkeypatch, save_random_checkpoint("gpt2", tmp_path / "checkpoint"))
    url = server_stack.enter_context(run_server_thread(downloads=True))
    driver = create_driver(url)
    status = driver.page.locator("#status")
    driver.open_scene(TRANSLATION_EXPERIMENT)
    for title in ("GPT-2", "GPT-2", "DistilGPT-2"):
        driver.select_menu_item("Model:", title)
    expect(status.get_by_role("progressbar")).to_have_count(2)
    status.locator(".message", has_text="DistilGPT-2").get_by_role("button", name="Cancel").click()
    wait_until(lambda: downloads.canceled_ids == ["distilgpt2"])

    driver.page.goto(f"{url}/lessons")
    driver.open_scene(TRANSLATION_EXPERIMENT)
    expect(status).to_contain_text("Downloading GPT-2")
    driver.select_menu_item("Model:", "GPT-2")
    driver.select_menu_item("Model:", "Tiny GPT")
    downloads.finish_event.set()
    expect(status).to_contain_text("GPT-2 is downloaded")
    assert driver.get_scene_state()["experiment"]["model"] == "tiny-gpt"
    driver.click_control("Use it")
    expect(driver.page.get_by_role("button", name="Model: GPT-2")).to_be_visible()
    assert (downloads.started_ids, downloads.finished_ids) == (["gpt2", "distilgpt2"], ["gpt2"])
