"""A user's picture on the page: uploading it again, and keeping it out of links and storage."""

import hashlib

import pytest
from playwright.sync_api import expect

from tests.support.pictures import create_random_image, encode_image, save_random_vit
from tests.support.servers import run_server_thread

PICTURE = encode_image(create_random_image())
PICTURE_ID = hashlib.sha256(PICTURE).hexdigest()


@pytest.fixture(scope="module")
def media_url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    save_random_vit(directory / "vit")
    with run_server_thread(models=directory) as url:
        yield url


def open_file(driver, content):
    file = {"name": "my-face.png", "mimeType": "image/png", "buffer": content}
    driver.page.locator("#input-bar input[type=file]").set_input_files(file)


def test_upload_survives_eviction_and_stays_out_of_links_and_storage(create_driver, media_url):
    driver = create_driver(media_url)
    driver.expected_failures += [409, 422]
    page, input_bar = driver.page, driver.page.locator("#input-bar")
    driver.open_scene({"model": "vit", "media": "coffee"})
    open_file(driver, encode_image(create_random_image(), "GIF"))
    expect(page.locator("#status")).to_contain_text("GIF files are not supported")
    expect(input_bar).to_contain_text("A cup of coffee")
    open_file(driver, PICTURE)
    expect(input_bar).to_contain_text("Your file")
    driver.wait_until_rendered()
    probabilities = driver.get_probabilities()

    page.context.clear_cookies()  # to the server, this is an eviction
    with page.expect_response(lambda response: response.status == 409):
        driver.toggle_mask("encoder.0")
    driver.wait_until_rendered()
    assert driver.get_chip_labels() == ["block 0 mask on"]
    assert driver.get_probabilities() != probabilities
    expect(page.locator(".message.error")).to_have_count(0)
    page.go_back()
    driver.wait_until_rendered()
    assert driver.get_probabilities() == probabilities

    page.get_by_role("button", name="Collect").click()
    expect(page.locator(":popover-open")).to_contain_text("cannot carry your picture")
    driver.select_menu_item("Classroom", "Share")
    expect(page.locator("dialog[open]")).to_contain_text("A link cannot carry your picture")
    links = page.locator("#share-link").input_value() + page.url
    page.reload()
    expect(page.locator("#status")).to_contain_text("this one shows a sample")
    expect(input_bar).to_contain_text("A cat")
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    assert PICTURE_ID not in links + stored and "my-face" not in links + stored


def test_every_tool_renders_or_says_why_not(create_driver, media_url):
    driver = create_driver(media_url)
    experiment = {"model": "vit", "media": "cat"}
    driver.open_scene(experiment)
    for tool in ("merges", "finder", "circuit", "steer", "edit", "neighbours"):
        driver.navigate_to_scene(experiment, tool=tool)
        expect(driver.page.locator("#tool")).to_contain_text("needs a model that reads text")
    for tool in ("saliency", "neurons", "patch"):
        driver.navigate_to_scene(experiment, tool=tool, other={"media": "coffee"}, patching="stream")
        tables = driver.page.locator("#tool sg-figure").evaluate_all(
            "(items) => items.map((item) => item.figure.getTable())"
        )
        assert tables[-1]["columns"][0] == "patch" and len(tables[-1]["rows"]) == 25
    assert driver.get_tokens() == ["[CLS]", "row 0", "row 1", "row 2", "row 3"]
    driver.click_target("residual-stream", "encoder.1.ffn@2")
    assert driver.get_scene_state()["selection"]["position"] == 7
