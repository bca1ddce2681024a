"""The lesson player, editor and worksheet, and the standalone views."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driver import TRANSLATION_EXPERIMENT
from tests.browser.lesson_driver import LessonDriver
from tests.support.servers import run_server_thread

LESSON_PATH = Path(__file__).parents[2] / "contract" / "fixtures" / "lesson-v1.md"
MARKUP_TEXT = "</script><img src=x onerror=alert(1)> {{7*7}} {best}"


@pytest.fixture
def lesson_driver(driver):
    return LessonDriver(driver)


def upload_lesson(lesson_driver, content):
    lesson_driver.open_path("/editor")
    lesson_driver.page.locator("input[type=file]").set_input_files({"name": "a.md", "mimeType": "", "buffer": content})


def test_question_hides_outcome_until_checked(lesson_driver):
    lesson_driver.open_path("/mask#7")
    page = lesson_driver.page
    assert not lesson_driver.read_step()["revealed"]
    expect(page.get_by_role("button", name="Run it and check")).to_be_disabled()
    page.get_by_label("The first token's.").check()
    lesson_driver.driver.click_control("Run it and check")
    expect(page.locator(".outcome")).to_contain_text("Not this time")
    expect(page.get_by_role("switch", name=re.compile("decoder block 1", re.I))).not_to_be_checked()
    lesson_driver.driver.click_control("Ask again")
    expect(page.get_by_label("The first token's.")).not_to_be_checked()
    assert not lesson_driver.read_step()["revealed"]


def test_keys_navigate_steps_and_progress_persists(lesson_driver):
    lesson_driver.open_path("/mask")
    page = lesson_driver.page
    for key in ("ArrowRight", "PageDown", "PageDown"):  # The second key runs the try of step 2.
        lesson_driver.press_key(key)
    assert page.url.endswith("#3")
    page.get_by_label("The text with another ending").press("ArrowLeft")
    assert page.url.endswith("#3")
    lesson_driver.press_key("PageUp")
    expect(page.get_by_role("heading", name="Minus infinity")).to_be_focused()
    lesson_driver.open_path("")
    card = page.locator(".card", has_text="The mask")
    expect(card).to_contain_text("3 of 7 steps")
    assert card.locator("h2 a").get_attribute("href").endswith("/lessons/mask#2")


def test_presenter_key_generates_tokens_and_opens_next_lesson(lesson_driver):
    lesson_driver.open_path("/output#2")
    lesson_driver.driver.press_keys("PageDown", "PageDown")
    token_count_script = """() =>
        document.querySelector('[data-view=belts] sg-figure').figure.getTable().rows.length - 2 === 4"""
    lesson_driver.page.wait_for_function(token_count_script)
    lesson_driver.page.evaluate("location.hash = '8'")
    expect(lesson_driver.page.locator("#step-title")).to_contain_text("Predict")
    lesson_driver.press_key("PageDown")
    lesson_driver.page.keyboard.press("PageDown")
    lesson_driver.page.wait_for_url("**/lessons/training")


def test_step_fits_small_projector_and_phone(lesson_driver):
    page = lesson_driver.page
    page.set_viewport_size({"width": 1024, "height": 768})
    lesson_driver.open_path("/ffn#4")
    lesson_driver.driver.press_keys("p", "PageDown")
    assert page.locator("#step-content").evaluate("(text) => text.scrollHeight <= text.clientHeight")
    stream_box, output_box = (page.locator(f"[data-view={view}]").bounding_box() for view in ("belts", "output"))
    assert stream_box["width"] == output_box["width"]
    page.set_viewport_size({"width": 390, "height": 844})
    lesson_driver.open_path("/belt#9")
    assert not lesson_driver.read_step()["overflows"]


def test_rows_layout_stacks_views_at_full_width_on_phone(lesson_driver):
    page = lesson_driver.page
    page.set_viewport_size({"width": 390, "height": 844})
    lesson_driver.open_path("/mask#6")
    lesson_driver.press_key("PageDown")
    assert not lesson_driver.read_step()["overflows"]
    stream_box, leak_box = (page.locator(f"[data-view={view}]").bounding_box() for view in ("belts", "leak"))
    assert leak_box["width"] == stream_box["width"]
    assert page.locator("[data-view=leak]").evaluate("(view) => view.scrollHeight <= view.clientHeight")


def test_step_links_to_glossary_source_and_explorer(lesson_driver):
    lesson_driver.open_path("/mask#2")
    page, driver = lesson_driver.page, lesson_driver.driver
    page.locator("#step").get_by_role("link", name="softmax").click()
    expect(page.locator(".definition")).to_contain_text("add up to 1")
    driver.click_control("Equation and Python")
    expect(page.locator("dialog pre")).to_contain_text("def compute_softmax(")
    expect(page.locator("dialog pre .keyword").first).to_have_text("def")
    expect(page.locator("dialog pre .comment").first).to_contain_text('"""')
    assert page.locator("dialog mfrac").evaluate("(node) => node instanceof MathMLElement")
    page.keyboard.press("Escape")
    driver.click_control("Take the mask off")
    page.get_by_role("link", name="Open in the explorer").click()
    page.wait_for_selector("#inspector:not([hidden])")
    assert driver.get_scene_state()["experiment"] == TRANSLATION_EXPERIMENT | {"masks": {"decoder.0": "none"}}


def test_try_keeps_user_entered_text(lesson_driver):
    lesson_driver.open_path("/heads#6")
    lesson_driver.driver.fill_text("Laura Chen is here. Hello, Laura")
    assert not lesson_driver.read_step()["revealed"]
    lesson_driver.driver.click_control("Switch the induction heads off")
    expect(lesson_driver.page.locator(".changed-scene")).to_be_visible()
    assert not lesson_driver.read_step()["revealed"], "the outcome describes the lesson's text"
    rows = lesson_driver.page.locator("[data-view=output] sg-figure").evaluate(
        "(element) => element.figure.getTable().rows"
    )
    expect(lesson_driver.page.locator("#text")).to_have_value("Laura Chen is here. Hello, Laura")
    assert rows[0][1] < 0.3


def test_draft_lesson_can_be_collected_saved_reopened_and_presented(lesson_driver):
    page, driver = lesson_driver.page, lesson_driver.driver
    for title, selection in (("First", {"station": "decoder.0.ffn"}), (MARKUP_TEXT, {"tool": "leak"})):
        driver.open_scene(TRANSLATION_EXPERIMENT, **selection)
        driver.click_control("Collect")
        page.get_by_label("Title").fill(title)
        page.get_by_label("Caption").fill(MARKUP_TEXT)
        driver.click_control("Add to my lesson")
        expect(page.locator(".add-step-form")).to_contain_text("Added.")
    lesson_driver.open_path("/editor")
    driver.click_control("Down: First")
    with page.expect_download() as download:
        driver.click_control("Save the file")
    driver.click_control("Start a new one")
    expect(page.get_by_role("link", name="Present")).to_have_count(0)

    upload_lesson(
        lesson_driver, Path(download.value.path()).read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig")
    )
    page.get_by_role("link", name="Present").click()
    page.wait_for_url("**/mine")
    driver.wait_until_rendered()
    content = lesson_driver.read_step()
    assert (content["title"], content["views"][0]) == (MARKUP_TEXT, "The leak test")
    expect(page.locator("#step p").first).to_have_text(MARKUP_TEXT)
    lesson_driver.press_key("PageDown")
    assert lesson_driver.read_step()["views"][1].startswith("Decoder block 0: FFN")


def test_editor_rejects_invalid_file_and_player_reports_false_claim(lesson_driver):
    lesson_driver.driver.expected_failures.append("422")
    upload_lesson(lesson_driver, LESSON_PATH.read_bytes().replace(b"controls:", b"contrls:"))
    expect(lesson_driver.page.get_by_role("alert")).to_contain_text(re.compile(r"a\.md: Line 31: .*contrls"))
    upload_lesson(lesson_driver, LESSON_PATH.read_bytes().replace(b"leak > 0", b"leak == 0"))
    expect(lesson_driver.page.get_by_role("link", name="Present")).to_be_visible()
    lesson_driver.open_path("/mine#2")
    content = lesson_driver.read_step()
    assert "its loss is 3.292" in content["text"]
    assert content["errors"] == ["This step claims leak == 0, but this run gives leak = 0.0768."]


def test_worksheet_prints_solutions_on_separate_page(lesson_driver):
    lesson_driver.open_path("/mask/worksheet")
    page = lesson_driver.page
    assert page.locator(".worksheet-step .view:not([hidden]) canvas").count() >= 7
    assert "0.1651" not in "".join(page.locator("#content > .worksheet-step").all_inner_texts())
    expect(page.locator(".solutions")).to_contain_text("0.1651")
    expect(page.locator(".solutions")).to_have_css("break-before", "page")
    size = page.locator(".worksheet-step canvas").first.bounding_box()
    lesson_driver.press_key("p")
    assert page.locator(".worksheet-step canvas").first.bounding_box() == size, (
        "projector mode must not affect worksheets"
    )


def test_worksheet_view_expands_to_fit_content(lesson_driver):
    lesson = "# T\n```lesson\nformat: 1\n```\n## S\n```scene\nrun: {model: lesson, text: la}\nshow: [cost]\n```"
    upload_lesson(lesson_driver, lesson.encode())
    lesson_driver.page.get_by_role("link", name="Worksheet").click()
    lesson_driver.page.wait_for_url("**/worksheet")
    lesson_driver.driver.wait_until_rendered()
    assert (
        lesson_driver.page.locator(".view > .view-body").evaluate("(body) => body.scrollHeight - body.clientHeight")
        <= 1
    )


def test_training_view_runs_live_job(lesson_driver):
    lesson_driver.open_path("/training#4")
    view = lesson_driver.page.locator("[data-view=training]")
    lesson_driver.driver.click_control("Català")
    with lesson_driver.page.expect_request(lambda request: request.method == "POST" and "/api/train?" in request.url):
        view.get_by_role("button", name="Train it now").dblclick()
    expect(view).not_to_contain_text("recording")
    expect(view).to_contain_text("At step")
    lesson_driver.page.reload()
    expect(view).to_contain_text("At step")
    expect(view).not_to_contain_text("recording")
    view.get_by_role("button", name="Stop").click()
    expect(view).to_contain_text("held-out characters its final loss is")


@pytest.mark.parametrize("reason", ["off", "busy"])
def test_training_view_replays_recording_when_disabled_or_busy(server_stack, create_driver, reason):
    base_url = server_stack.enter_context(run_server_thread(training=reason == "busy"))
    lesson_driver = LessonDriver(create_driver(base_url))
    lesson_driver.driver.expected_failures.append("503")
    busy_error = {"code": "busy", "detail": "The server is busy."}
    lesson_driver.page.route(
        "**/api/train?*",
        lambda route: (
            route.fulfill(status=503, json=busy_error) if route.request.method == "POST" else route.fallback()
        ),
    )
    lesson_driver.open_path("/training#4")
    view = lesson_driver.page.locator("[data-view=training]")
    view.locator("button.primary").click()
    expect(view).to_contain_text(re.compile(f"is {reason}.*This is a recording of a real training."))
    view.get_by_role("button", name="Stop").click()
    expect(view).to_contain_text("It beats the n-gram baseline.")


def test_explorer_opens_source_cost_and_position_views(driver):
    page = driver.page
    driver.open_scene(TRANSLATION_EXPERIMENT, station="decoder.0.cross_attn")
    page.locator("#inspector").get_by_label("Show", exact=True).select_option(label="Code")
    expect(page.locator("#inspector pre").first).to_contain_text("def compute_attention(")
    driver.select_menu_item("Tools", "Size and cost")
    expect(page.locator(".headline")).to_contain_text("59,008")
    page.get_by_role("slider", name="Start from").press("End")
    expect(page.locator(".headline")).to_contain_text("70,553,706,496")

    driver.select_menu_item("Tools", "The position lab")
    read_scores_script = """(figures) =>
        figures.flatMap(({drawing}) => drawing.marks.flatMap(({text}) => text?.match(/^score .*/) ?? []))"""
    initial_scores = page.locator("#tool sg-figure").evaluate_all(read_scores_script)
    page.get_by_role("slider", name="Slide both along").press("End")
    driver.wait_until_rendered()
    shifted_scores = page.locator("#tool sg-figure").evaluate_all(read_scores_script)
    assert [old == new for old, new in zip(initial_scores, shifted_scores, strict=True)] == [False, False, True, True]
