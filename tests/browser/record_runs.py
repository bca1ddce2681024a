"""`python -m tests.browser.record_runs`: regenerate static/recordings/, which the lessons replay without a download.

It walks the bundled lessons in Chromium with the real models, and stores each response that names one of them.
"""

import gzip
import json
from urllib.parse import unquote

from playwright.sync_api import sync_playwright

from streamglass.app.core.packages import STATIC_DIRECTORY
from streamglass.app.i18n.languages import SOURCE_LANGUAGE, get_translations
from streamglass.app.lessons.course import find_lesson_files, load_lesson
from tests.browser.driver import PageDriver, launch_browser
from tests.browser.lesson_driver import LessonDriver
from tests.support.servers import run_server_thread

RECORDED_MODEL_IDS = ("vit-base", "whisper-tiny")
RECORDING_DIRECTORY = STATIC_DIRECTORY / "recordings"
MIN_ROUNDED_LENGTH = 64  # of a list of numbers. Only figures read so long a list
SIGNIFICANT_DIGITS = 3
MIN_SHARED_CHARACTERS = 200
WATCH_PLAYBACK_SCRIPT = """() => {
    const { prototype } = AudioBufferSourceNode;
    prototype.start = prototype.stop = () => { window.hasPlayed = true; };
}"""
TIMEOUT_MS = 60_000


def format_json(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


class Recording:
    """static/pages/lessons/recorded-runs.js describes the format."""

    def __init__(self):
        self.responses = {}

    def add_response(self, path, body, content):
        key = path if body is None else f"{path} {format_json(body)}"
        self.responses[key] = [json.loads(line) for line in content.splitlines()]

    def serialize(self):
        indices_by_json = {}

        def compact_value(value):
            if isinstance(value, dict):
                value = {name: compact_value(item) for name, item in value.items()}
            elif isinstance(value, list) and len(value) >= MIN_ROUNDED_LENGTH and float in map(type, value):
                value = [item and float(f"{item:.{SIGNIFICANT_DIGITS}g}") for item in value]
            elif isinstance(value, list):
                value = [compact_value(item) for item in value]
            text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
            if len(text) < MIN_SHARED_CHARACTERS:
                return value
            return {"$ref": indices_by_json.setdefault(text, len(indices_by_json))}

        responses = {key: [compact_value(line) for line in lines] for key, lines in sorted(self.responses.items())}
        content = f'{{"responses":{json.dumps(responses, ensure_ascii=False)},"values":[{",".join(indices_by_json)}]}}'
        return gzip.compress(content.encode(), mtime=0)


def list_recorded_steps():
    """Yield the slug, the number and the content of each step that names a recorded model."""
    for slug in find_lesson_files():
        for number, step in enumerate(load_lesson(slug, get_translations(SOURCE_LANGUAGE))["steps"], 1):
            if any(f'"{model_id}"' in json.dumps(step["scene"]) for model_id in RECORDED_MODEL_IDS):
                yield slug, number, step


def play_audio(driver):
    """Only playback requests the preview of a sound."""
    if (button := driver.page.get_by_role("button", name="Listen")).count():
        driver.page.evaluate(WATCH_PLAYBACK_SCRIPT)
        button.click()
        driver.page.wait_for_function("() => window.hasPlayed")


def visit_step(lesson_driver, slug, number, step):
    """Reach each state by a click, by a reload and by a reset, because each sends other requests. Return the errors."""
    driver = lesson_driver.driver
    lesson_driver.open_path(f"/{slug}#{number}")
    play_audio(driver)
    errors = lesson_driver.read_step()["errors"]
    for _ in range((1 if step["choices"] else len(step["scene"]["tries"])) + step["scene"]["clicks"]):
        lesson_driver.press_key("PageDown")
        errors += lesson_driver.read_step()["errors"]
        lesson_driver.reload_page()
        play_audio(driver)
        errors += lesson_driver.read_step()["errors"]
    if step["scene"]["tries"]:
        driver.click_control("Start again")
    return errors + lesson_driver.read_step()["errors"]


def main():
    recordings = {model_id: Recording() for model_id in RECORDED_MODEL_IDS}
    with run_server_thread() as url, sync_playwright() as playwright:

        def record_response(route):
            path, body = route.request.url.removeprefix(f"{url}/"), route.request.post_data_json
            fields = body or {}
            model_id = fields.get("experiment", fields).get("model") or unquote(path).removeprefix("api/models/")
            if model_id not in recordings:
                return route.continue_()
            response = route.fetch(timeout=TIMEOUT_MS)
            if not response.ok:
                raise SystemExit(f"{path}: {response.text()}")
            recordings[model_id].add_response(path, body, response.text())
            route.fulfill(response=response)

        page = launch_browser(playwright).new_page(locale=SOURCE_LANGUAGE)
        page.set_default_timeout(TIMEOUT_MS)
        page.route("**/api/**", record_response)
        for slug, number, step in list_recorded_steps():
            print(f"{slug}, step {number}", flush=True)
            if errors := visit_step(LessonDriver(PageDriver(page, url)), slug, number, step):
                raise SystemExit(errors[0])
    RECORDING_DIRECTORY.mkdir(exist_ok=True)
    for model_id, recording in recordings.items():
        if not recording.responses:
            raise SystemExit(f"No run of {model_id} was recorded. Run: streamglass pull {model_id}")
        print(f"{model_id}: {(RECORDING_DIRECTORY / f'{model_id}.bin').write_bytes(recording.serialize()):,} bytes")


if __name__ == "__main__":
    main()
