"""The Train page."""

import pytest
from playwright.sync_api import expect

from streamglass.model.training.samples import generate_sample_text
from tests.browser.driver import CAT_EXPERIMENT, PageDriver
from tests.browser.firefox import REQUIRES_DOUBLE_CLICK, REQUIRES_REQUEST_BODY
from tests.browser.layout_audit import audit_layout
from tests.support.sample_texts import CZECH, FRENCH
from tests.support.servers import run_server_thread

TRAINING_TIMEOUT_MS = 120_000  # Allows for real training on slow machines.


@pytest.fixture
def train_driver(server_stack, create_driver):
    """Return a driver with a dedicated server, so that trained models do not affect other tests."""
    url = server_stack.enter_context(run_server_thread(host="0.0.0.0", training=True))
    train_driver = create_driver(url)
    train_driver.page.goto(f"{url}/train")
    expect(train_driver.page.locator("#text")).not_to_be_empty()
    return train_driver


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload_file(page, name, content):
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def fetch_training_info(train_driver):
    return train_driver.page.request.get(f"{train_driver.url}/api/train").json()


def select_long_training(page):
    page.get_by_label("Size").select_option("small")
    page.get_by_label("Time limit").select_option("600")


def stop_training(page):
    click_button(page, "Stop and keep the best")
    expect(page.locator("#result").get_by_role("link", name="Download")).to_be_visible(timeout=TRAINING_TIMEOUT_MS)


def train_and_stop(page):
    select_long_training(page)
    click_button(page, "Start training")
    expect(page.locator("#samples")).to_contain_text("At step", timeout=TRAINING_TIMEOUT_MS)
    stop_training(page)


def open_in_explorer(train_driver, link):
    driver = PageDriver(train_driver.page, train_driver.url)
    driver.load_page(link.removeprefix(f"{train_driver.url}/"))
    return driver


def test_stopped_training_yields_model_that_explorer_can_ablate(train_driver):
    page = train_driver.page
    click_button(page, "Català")
    expect(page.locator("#text")).to_have_value(generate_sample_text("ca").text)
    train_and_stop(page)

    first, *_, last = train_driver.get_table("loss")["rows"]
    assert first[0] == 0 and last[2] < first[2]
    assert len(train_driver.get_table("heads")["rows"]) == 4 * 16
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    for view in ("loss", "samples", "heads"):
        expect(page.locator(f"#{view}")).to_be_in_viewport(ratio=1)
    attention_table = train_driver.get_table("heads")
    row_sums = [sum(filter(None, row[2:])) for row in attention_table["rows"]]
    assert row_sums == pytest.approx([1] * len(row_sums), abs=1e-5)
    page.get_by_label("Look back").fill("0")
    expect(page.locator("#samples")).not_to_contain_text("At step")
    assert train_driver.get_table("heads") != attention_table

    prompt = page.locator(".sample span").first.inner_text()
    trained_link, untrained_link = (page.locator("#result a").nth(index).get_attribute("href") for index in (0, 1))
    untrained = open_in_explorer(train_driver, untrained_link).get_probabilities()
    driver = open_in_explorer(train_driver, trained_link)
    assert driver.get_tokens() == list(prompt.replace(" ", "·"))
    trained = driver.get_probabilities()
    driver.click_control("Every head")
    driver.click_target("tool", "decoder.0.self_attn/1")
    driver.click_control("Switch off", within="#inspector")
    assert [
        (ablation["station"], ablation["head"]) for ablation in driver.get_scene_state()["experiment"]["ablations"]
    ] == [("decoder.0.self_attn", 1)]
    assert untrained != trained != driver.get_probabilities()

    driver.open_scene(CAT_EXPERIMENT, example=0)
    driver.click_control("Model: Tiny GPT")
    page.locator(":popover-open").get_by_text("Trained on the Train page").first.click()
    driver.wait_until_rendered()
    expect(page.locator("#text")).to_have_value(prompt)


def test_uploaded_file_is_escaped_and_model_is_listed_until_deleted(train_driver):
    page, markup = train_driver.page, "<img src=x onerror=alert(1)>"
    content = "".join(f"{markup} {line}\n" for line in FRENCH.splitlines()).encode("cp1252") * 4
    upload_file(page, f"{markup}.txt", content)
    expect(page.locator("#text")).to_have_value(content.decode("cp1252"))
    expect(page.get_by_label("Read as")).to_have_value("cp1252")
    train_and_stop(page)
    expect(page.locator(".sample span").first).to_have_text(markup[:16])

    page.reload()
    click_button(page, "Your models (1)")
    expect(page.locator(".trained-model strong")).to_have_text(f"{markup}.txt")
    with page.expect_download() as download:
        page.locator(".trained-model").get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes().startswith(b"PK")
    click_button(page, "Delete…")
    click_button(page, "Delete for good")
    expect(page.locator("#page-actions")).to_be_empty()


def test_invalid_corpus_is_rejected_with_cause(train_driver, tmp_path):
    page, train_driver.expected_failures = train_driver.page, ["422"]
    page.locator("#text").fill("Too short.")
    click_button(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("The training text has 10 characters")
    (tmp_path / "big.txt").write_bytes(bytes(11 << 20))  # Playwright takes seconds to transfer a buffer of this size.
    page.locator("[type=file]").set_input_files(tmp_path / "big.txt")
    expect(page.get_by_role("alert")).to_contain_text("limit of 10 MB")


def test_disabled_training_shows_enabling_option(server_stack, create_driver):
    url = server_stack.enter_context(run_server_thread(training=False))
    page = create_driver(url, width=390).page
    page.goto(f"{url}/train")
    expect(page.get_by_role("alert")).to_contain_text("--training")
    expect(page.get_by_role("button", name="Start training")).to_be_disabled()
    assert page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def test_file_shows_its_characters_and_trains_in_chosen_encoding(train_driver):
    page, content = train_driver.page, CZECH.encode("cp1250")
    upload_file(page, "babička.txt", content)
    expect(page.locator("#text")).to_have_value(CZECH)
    expect(page.locator(".special-characters")).to_contain_text("ř")
    page.get_by_label("Read as").select_option("cp1251")
    expect(page.locator("#text")).to_have_value(content.decode("cp1251"))
    page.reload()
    expect(page.get_by_label("Read as")).to_have_value("cp1251")
    train_and_stop(page)
    assert fetch_training_info(train_driver)["models"][0]["notes"]["outcome"]["encoding"] == "cp1251"

    upload_file(page, "damaged.txt", CZECH.encode() + b"\x92 konec\n")
    expect(page.locator("#corpus-fields").get_by_role("alert")).to_contain_text("0x92 on line 5")
    expect(page.get_by_role("button", name="Start training")).to_be_disabled()


def test_pasted_text_and_settings_outlast_samples_files_and_navigation(train_driver):
    page, text = train_driver.page, "Só meu. <b>\n" * 30
    page.locator("#text").fill(text)
    page.get_by_label("Positions").select_option("alibi")
    page.reload()
    expect(page.locator("#text")).to_have_value(text)
    upload_file(page, "babička.txt", CZECH.encode())
    expect(page.locator("#text")).to_have_value(CZECH)
    click_button(page, "Español")
    expect(page.locator("#text")).to_have_value(generate_sample_text("es").text)
    expect(page.locator("#text")).not_to_be_editable()
    page.goto(f"{train_driver.url}/lessons")
    page.goto(f"{train_driver.url}/train")
    click_button(page, "Your text")
    expect(page.locator("#text")).to_have_value(text)
    expect(page.get_by_label("Positions")).to_have_value("alibi")


@pytest.mark.parametrize("click_count", [1, pytest.param(2, marks=REQUIRES_DOUBLE_CLICK)])
def test_start_button_starts_one_training_that_is_rejoined_after_navigation(train_driver, click_count):
    page = train_driver.page
    select_long_training(page)
    page.get_by_role("button", name="Start training").click(click_count=click_count)
    expect(page.locator("#samples")).to_contain_text("At step", timeout=TRAINING_TIMEOUT_MS)
    rows = train_driver.get_table("loss")["rows"]
    page.goto(f"{train_driver.url}/lessons")
    page.goto(f"{train_driver.url}/train")
    expect(page.locator("#samples")).to_contain_text("At step")
    assert [training["running"] for training in fetch_training_info(train_driver)["trainings"]] == [True]
    stop_training(page)
    final_rows, summary = train_driver.get_table("loss")["rows"], page.locator("#result p").inner_text()
    assert final_rows[: len(rows)] == rows
    page.reload()
    expect(page.locator("#result p")).to_have_text(summary)
    assert train_driver.get_table("loss")["rows"] == final_rows


@pytest.mark.parametrize("line_count", [0, 3], ids=["before the first line", "after an evaluation"])
@REQUIRES_REQUEST_BODY
def test_training_is_rejoined_after_connection_loss(train_driver, line_count):
    page = train_driver.page

    def cut_response(route):
        response = route.fetch(post_data=route.request.post_data_json | {"steps": 8})
        route.fulfill(body="".join(f"{line}\n" for line in response.text().split("\n")[:line_count]))

    page.route("**/api/train?*", cut_response, times=1)
    select_long_training(page)
    click_button(page, "Start training")
    expect(page.locator("#result").get_by_role("link", name="Download")).to_be_visible(timeout=TRAINING_TIMEOUT_MS)
    assert [row[0] for row in train_driver.get_table("loss")["rows"]] == [0, 6, 8]
    assert len(fetch_training_info(train_driver)["models"]) == 1


def test_open_picker_follows_training_and_rename(train_driver):
    page = train_driver.page
    explorer = PageDriver(page.context.new_page(), train_driver.url)
    with explorer.page:
        explorer.open_scene()
        explorer.click_control("Model: Tiny GPT")
        picker = explorer.page.locator(":popover-open")
        page.bring_to_front()
        train_and_stop(page)
        expect(picker.get_by_role("button", name="Trained on the Train page")).to_contain_text("Loss")
        click_button(page, "Your models (1)")
        click_button(page, "Rename…")
        page.keyboard.type("<i>Mine\n")
        expect(page.locator(".trained-model strong")).to_have_text("<i>Mine")
        expect(page.get_by_role("button", name="Rename…")).to_be_focused()
        expect(picker).to_contain_text("<i>Mine")


@REQUIRES_DOUBLE_CLICK
def test_double_click_deletes_one_model_and_focus_stays_in_menu(train_driver):
    page = train_driver.page
    for _ in range(3):
        train_driver.post_api("train", text=CZECH, title="Tales", size="small", steps=1)
    page.reload()
    click_button(page, "Your models (3)")
    titles, delete_buttons = page.locator(".trained-model strong"), page.get_by_role("button", name="Delete…")
    expect(titles).to_have_text(["Tales (3)", "Tales (2)", "Tales"])
    delete_buttons.first.dblclick()
    expect(page.get_by_role("button", name="Keep it")).to_be_focused()
    page.get_by_role("button", name="Delete for good").dblclick()
    expect(titles).to_have_text(["Tales (2)", "Tales"])
    expect(delete_buttons.first).to_be_focused()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(titles).to_have_text(["Tales"])
    expect(delete_buttons).to_be_focused()
    assert not any(page.get_by_role("alert").all_inner_texts())


def test_head_labels_do_not_overlap_on_phone(train_driver):
    page = train_driver.page
    train_and_stop(page)
    page.set_viewport_size({"width": 390, "height": 700})
    figure = page.locator(".detail-views sg-figure")
    figure.evaluate("(element) => element.updateLayout()")
    assert audit_layout(page, ".detail-views", allows_page_scroll=True) == []
