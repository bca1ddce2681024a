"""A teacher's lessons: in the course with `--lessons`, in a link, and the CSV of a learner's answers."""

import csv
import io
import random
import re
import string
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.lesson_driver import LessonDriver
from tests.support.custom_lessons import HOMEWORK_SOURCE, write_lesson_files
from tests.support.servers import run_server_thread

CORRECT_CHOICE = 'The prediction changes, "注意力"'


def answer_question(driver, choice):
    driver.page.get_by_role("radio", name=choice).check()
    driver.click_control("Run it and check")


def download_answers(driver, name):
    driver.click_control("Download my answers")
    driver.page.get_by_label("Name", exact=True).fill(name)
    with driver.page.expect_download() as download:
        driver.click_control("Save the file", within="dialog[open]")
    content = Path(download.value.path()).read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")  # Excel needs it to detect UTF-8
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def share_draft(driver, source):
    driver.load_page("lessons/editor")
    driver.page.locator("textarea").fill(source)
    driver.wait_until_rendered()
    driver.click_control("Share", within="main")


def test_course_lists_custom_lesson_first_and_exports_first_answers(server_stack, create_driver, tmp_path):
    directory = write_lesson_files(tmp_path, {"1 Atenció.md": HOMEWORK_SOURCE})
    driver = create_driver(server_stack.enter_context(run_server_thread(lessons=directory)))
    driver.load_page("lessons")
    driver.click_control("Start with lesson 1", "link")
    expect(driver.page.locator("h1")).to_have_text("Lesson 1: Deures: l'atenció")
    driver.click_control("Next")
    answer_question(driver, "=1+1")
    driver.click_control("Ask again")
    answer_question(driver, CORRECT_CHOICE)
    driver.click_control("Next")
    answer_question(driver, "One")
    driver.click_control("All lessons", "link")
    expect(driver.page.locator(".lesson-progress").first).to_have_text("✓ Done")
    rows = download_answers(driver, "@Núria 李")
    assert {(row["name"], row["lesson"], row["lesson_title"]) for row in rows} == {
        ("'@Núria 李", "atencio", "Deures: l'atenció")
    }
    assert [[row[name] for name in ("step", "seen", "choice", "answer", "correct")] for row in rows] == [
        ["1", "1", "", "", ""],
        ["2", "1", "1", "'=1+1", "0"],
        ["3", "1", "1", "One", "1"],
    ]
    driver.load_page("lessons/atencio/worksheet")
    expect(driver.page.locator(".solutions")).to_contain_text(CORRECT_CHOICE)


def test_answer_that_earlier_release_stored_is_exported(driver):
    steps = driver.page.request.get(f"{driver.url}/api/lessons/mask").json()["steps"]
    index = next(index for index, step in enumerate(steps) if step["choices"])
    stored_items = {
        "streamglass.seen.mask": f"0,{index}",
        "streamglass.steps.mask": f'{{"{index}": {{"choice": 1, "checked": true}}}}',
    }
    driver.load_page("lessons")
    driver.page.evaluate("(items) => Object.assign(localStorage, items)", stored_items)
    driver.load_page("lessons")
    rows = download_answers(driver, "")
    assert [int(row["step"]) for row in rows if row["seen"] == "1"] == [1, index + 1]
    assert (rows[index]["choice"], rows[index]["correct"]) == ("2", str(int(steps[index]["choices"][1]["right"])))


def test_lesson_link_opens_lesson_and_leaves_draft_unchanged(driver):
    share_draft(driver, HOMEWORK_SOURCE)
    path = driver.page.locator("#share-link").input_value().removeprefix(f"{driver.url}/")
    other_source = HOMEWORK_SOURCE.replace("Deures", "Other")
    share_draft(driver, other_source)
    other_link = driver.page.locator("#share-link").input_value()
    driver.click_control("Embed")
    assert 'title="Other: l\'atenció · Streamglass"' in driver.page.locator("#embed-code").input_value()
    driver.load_page(path)
    expect(driver.page.locator("h1")).to_have_text("Shared lesson: Deures: l'atenció")
    driver.click_control("Next")
    answer_question(driver, CORRECT_CHOICE)
    LessonDriver(driver).reload_page()
    expect(driver.page.locator(".feedback")).to_have_text("You predicted it.")
    assert driver.page.evaluate("localStorage['streamglass.draft']") == other_source
    driver.page.goto(other_link.replace("#1", "#2"))
    expect(driver.page.locator("h1")).to_have_text("Shared lesson: Other: l'atenció")
    expect(driver.page.get_by_role("radio", name=CORRECT_CHOICE)).not_to_be_checked()
    driver.load_page(path[:-2])
    expect(driver.page.get_by_role("alert")).to_contain_text("This link is cut short or damaged.")


def test_lesson_past_link_limit_is_refused_with_both_numbers(driver):
    share_draft(driver, HOMEWORK_SOURCE + "\n" + "".join(random.Random(0).choices(string.ascii_letters, k=9000)))
    expect(driver.page.get_by_role("dialog")).to_contain_text(re.compile(r"takes 9,\d{3} characters .* is 8,000\."))
