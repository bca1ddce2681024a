"""Invalid links, missing models and server failures produce a message and a recovery action."""

import os
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.driver import IOI_EXPERIMENT, TRANSLATION_EXPERIMENT, encode_fragment
from tests.support.mock_hub import run_mock_hub
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.servers import STREAMGLASS_COMMAND, run_server_process, run_server_thread


@pytest.mark.parametrize(
    ("link", "expected_text"),
    [
        (encode_fragment(IOI_EXPERIMENT)[:-9], "cut short"),
        (encode_fragment(TRANSLATION_EXPERIMENT | {"ablations": 5}), "cut short or damaged"),
        (encode_fragment(IOI_EXPERIMENT).replace("v1", "v2"), "newer Streamglass"),
    ],
    ids=["truncated", "invalid structure", "newer version"],
)
def test_invalid_link_shows_error_and_default_scene(driver, link, expected_text):
    driver.load_page(link)
    expect(driver.page.locator("#status")).to_contain_text(expected_text)
    assert driver.get_tokens()[0] == "me"


def test_unknown_model_error_links_to_default_scene(driver):
    driver.expected_failures.append(404)
    driver.open_scene({"model": "<b>gone</b>", "text": "Hi"})
    expect(driver.page.locator("#status")).to_contain_text("<b>gone</b>")
    driver.click_control("Go to the start page")
    expect(driver.page.locator("#text")).to_have_value("me gusta la casa roja")


def test_unknown_experiment_field_is_sent_and_removable(driver):
    driver.expected_failures.append(422)
    driver.open_scene(
        TRANSLATION_EXPERIMENT | {"unknown_field": [1]}, position=99, station="decoder.7.ffn", tool="nothing"
    )
    expect(driver.page.locator("#status")).to_contain_text("unknown_field")
    driver.click_control("Undo: unknown_field")
    expect(driver.page.locator("#output h2")).to_have_text("What comes after “house”")


def test_model_picker_lists_details_and_invalid_checkpoint(driver):
    driver.open_scene()
    driver.page.get_by_role("button", name="Model:").click()
    items = driver.page.locator(":popover-open .menu-item")
    expect(items.filter(has_text="124M parameters")).to_contain_text(re.compile("^(?=.*549 MB).*English · MIT"))
    expect(items.filter(has_text="mamba")).to_be_disabled()


def test_page_keeps_last_run_offline_and_updates_on_reconnect(create_driver):
    with run_server_thread() as url:
        driver = create_driver(url)
        driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.expected_failures.append("net::")
    driver.page.locator("#text").fill("la casa")
    expect(driver.page.locator("#status")).to_contain_text("The server went away")
    assert driver.get_tokens()[0] == "me"
    with run_server_thread(port=urlsplit(url).port):
        driver.wait_until_rendered()
        assert driver.get_tokens()[:3] == ["la", "casa", "<GO>"]
        expect(driver.page.locator("#status")).to_be_empty()


def test_request_is_retried_after_503(driver):
    driver.expected_failures.append(503)
    driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.page.route("**/api/screen", lambda route: route.fulfill(status=503, headers={"Retry-After": "1"}), times=1)
    driver.page.locator("#text").fill("la casa")
    expect(driver.page.locator("#status")).to_contain_text("The server is busy")
    driver.wait_until_rendered()
    assert driver.get_tokens()[:2] == ["la", "casa"]


@pytest.fixture
def empty_cache_server(tmp_path):
    """Yield a mock model hub, and a function that starts a server with an empty download cache."""
    with run_mock_hub(save_random_checkpoint("gpt2", tmp_path / "checkpoint")) as hub:
        command = [STREAMGLASS_COMMAND, "serve", "--port", "0", "--data", str(tmp_path)]
        environment = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "0"}
        yield hub, lambda *options: run_server_process([*command, *options], env=os.environ | environment)


def test_model_download_can_be_retried_after_failure(server_stack, create_driver, empty_cache_server):
    hub, start_server = empty_cache_server
    _, url = server_stack.enter_context(start_server())
    driver = create_driver(url)
    driver.open_scene(TRANSLATION_EXPERIMENT, example=0)
    hub.missing_filename = "model.safetensors"
    driver.select_menu_item("Model:", "GPT-2")
    expect(driver.page.locator("#status")).to_contain_text("could not be downloaded")
    hub.missing_filename = None
    driver.click_control("Try again")
    expect(driver.page.locator("#text")).to_have_value(IOI_EXPERIMENT["text"])
    driver.wait_until_rendered()
    assert "".join(driver.get_tokens()).replace("·", " ") == IOI_EXPERIMENT["text"]


@pytest.mark.parametrize(
    ("option", "expected_text"), [("--downloads", "Download it (549 MB)"), ("--no-downloads", "streamglass pull gpt2")]
)
def test_missing_model_error_explains_how_to_download(
    server_stack, create_driver, empty_cache_server, option, expected_text
):
    _, start_server = empty_cache_server
    _, url = server_stack.enter_context(start_server(option))
    driver = create_driver(url)
    driver.expected_failures.append(409)
    driver.open_scene(IOI_EXPERIMENT)
    expect(driver.page.locator("#status")).to_contain_text(expected_text)
    expect(driver.page.get_by_role("button", name="Go to the start page")).to_be_visible()


@pytest.mark.parametrize(("endpoint", "container"), [("screen", "#status"), ("next", "#output")])
def test_failed_request_can_be_retried(driver, endpoint, container):
    driver.expected_failures.append(500)
    driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.page.route(f"**/api/{endpoint}", lambda route: route.fulfill(status=500), times=1)
    if endpoint == "screen":
        driver.fill_text("i like", "target")
    else:
        driver.click_target("residual-stream", "decoder.out@2")
    expect(driver.page.locator(container)).to_contain_text("error 500")
    driver.click_control("Try again", within=container)
    expect(driver.page.locator("#output h2")).to_have_text("What comes after “like”")
    expect(driver.page.locator("#status")).to_be_empty()
