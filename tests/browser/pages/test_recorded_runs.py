"""The lessons on catalog models, on a server that has not downloaded them."""

from playwright.sync_api import expect

from tests.browser.lesson_driver import LessonDriver
from tests.browser.record_runs import list_recorded_steps, visit_step
from tests.support.servers import run_server_thread


def test_recordings_cover_every_step_and_other_changes_get_message(create_driver, server_stack, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    driver = create_driver(server_stack.enter_context(run_server_thread()))
    assert not any(
        model["ready"]
        for model in driver.page.request.get(f"{driver.url}/api/models").json()
        if model["id"] == "vit-base"
    )
    lesson_driver = LessonDriver(driver)
    for slug, number, step in list_recorded_steps():
        assert visit_step(lesson_driver, slug, number, step) == [], f"{slug}, step {number}"
    lesson_driver.open_path("/beyond-text#1")
    expect(driver.page.locator(".recording-note")).to_contain_text("recorded runs of the real model")
    driver.page.get_by_label("Block", exact=True).select_option(index=5)
    expect(driver.page.locator(".views")).to_contain_text("not among the recorded runs")
