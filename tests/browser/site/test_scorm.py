"""The SCORM package, unpacked like Moodle's and launched in the SCORM 1.2 runtime of scorm-again."""

import json
import shutil
import zipfile
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.browser.driver import PageDriver
from tests.support.file_server import serve_files
from tests.support.static_sites import ENGINE_TIMEOUT_MS

RUNTIME_PATH = Path(__file__).parents[3] / "node_modules/scorm-again/dist/scorm12.min.js"
CONTENT_PATH = "pluginfile.php/27/mod_scorm/content/3 é"
NAMESPACES = {"": "http://www.imsproject.org/xsd/imscp_rootv1p1p2"}
# `errors` has each call that the runtime rejects, and `calls` the start and end of each session.
LAUNCH_SCRIPT = """([url, cmi]) => {
    const api = (window.API = new Scorm12API({ logLevel: 5 }));
    api.loadFromJSON(cmi);
    Object.assign(window, { calls: [], errors: [], isOffline: false });
    for (const name of ["LMSInitialize", "LMSGetValue", "LMSSetValue", "LMSCommit", "LMSFinish"]) {
        const method = api[name].bind(api);
        api[name] = (...parameters) => {
            if (name === "LMSCommit" && isOffline) return "false";
            const result = method(...parameters);
            if (api.lastErrorCode !== "0") errors.push([name, ...parameters, api.lastErrorCode]);
            if (name === "LMSCommit") window.committed = JSON.stringify(api.renderCMIToJSONObject().cmi);
            if (/Initialize|Finish/.test(name)) calls.push(name);
            return result;
        };
    }
    document.body.append(Object.assign(document.createElement("iframe"), { src: url, width: 1200, height: 680 }));
}"""


class MockLms:
    def __init__(self, page, url, launch_path):
        self.page, self.url, self.launch_path = page, url, launch_path

    def launch_package(self, cmi):
        """Return a driver of the site, once it has rendered."""
        self.page.goto(f"{self.url}/player.html")
        self.page.evaluate(LAUNCH_SCRIPT, [f"{CONTENT_PATH}/{self.launch_path}", cmi])
        frame = self.page.frame_locator("iframe").locator("iframe[src]").element_handle().content_frame()
        frame.wait_for_selector("main")
        driver = PageDriver(frame, self.url)
        driver.wait_until_rendered()
        return driver

    def read_committed_data(self):
        return json.loads(self.page.evaluate("committed"))

    def close_package(self):
        """Return what an LMS restores at the next launch."""
        self.page.evaluate("document.querySelector('iframe').src = 'about:blank'")
        self.page.wait_for_function("calls.length > 1")
        assert self.page.evaluate("[calls, errors]") == [["LMSInitialize", "LMSFinish"], []]
        cmi = self.read_committed_data()
        core = {name: cmi["core"][name] for name in ("lesson_location", "lesson_status", "score")}
        return {"suspend_data": cmi["suspend_data"], "core": core | {"entry": "resume"}}


@pytest.fixture(scope="module")
def package(site_directory):
    with zipfile.ZipFile(site_directory / "scorm.zip") as archive:
        yield archive


@pytest.fixture
def lms(browser, package, tmp_path):
    package.extractall(tmp_path / CONTENT_PATH)
    shutil.copy(RUNTIME_PATH, tmp_path / "runtime.js")
    (tmp_path / "player.html").write_text('<meta charset="utf-8"><script src="runtime.js"></script><body>')
    launch_path = ElementTree.fromstring(package.read("imsmanifest.xml")).find(".//resource", NAMESPACES).get("href")
    errors = []
    with serve_files(tmp_path) as url, browser.new_context(locale="en", service_workers="block") as context:
        context.set_default_timeout(ENGINE_TIMEOUT_MS)
        context.on("weberror", lambda error: errors.append(error.error.stack))
        yield MockLms(context.new_page(), url, launch_path)
    assert errors == []


def answer_question(driver, choice):
    driver.page.get_by_role("radio", name=choice).check()
    driver.page.get_by_role("button", name="Run it and check").click()


def test_manifest_declares_one_sco_and_every_file(package):
    manifest = ElementTree.fromstring(package.read("imsmanifest.xml"))
    assert manifest.findtext("metadata/schemaversion", namespaces=NAMESPACES) == "1.2"
    [item], [resource] = manifest.findall(".//item", NAMESPACES), manifest.findall(".//resource", NAMESPACES)
    assert item.get("identifierref") == resource.get("identifier")
    assert resource.get("{http://www.adlnet.org/xsd/adlcp_rootv1p2}scormtype") == "sco"
    paths = {unquote(file.get("href")) for file in resource}
    assert paths == set(package.namelist()) - {"imsmanifest.xml"}
    assert resource.get("href") in paths


def test_package_reports_first_answers_resumes_and_separates_learners(lms):
    driver = lms.launch_package({"core": {"student_id": "ada"}})
    driver.page.get_by_role("link", name="Start with lesson 1").click()
    driver.page.get_by_role("button", name="Next", exact=True).click()
    answer_question(driver, "=1+1")
    driver.page.get_by_role("button", name="Ask again").click()
    answer_question(driver, "The prediction changes")
    expect(driver.page.locator(".feedback")).to_have_text("You predicted it.", timeout=ENGINE_TIMEOUT_MS)
    cmi = lms.read_committed_data()
    assert (cmi["core"]["lesson_status"], cmi["core"]["score"]["raw"]) == ("incomplete", "0")
    [interaction] = cmi["interactions"].values()
    assert [interaction[name] for name in ("id", "student_response", "result")] == ["atencio_step_2", "a", "wrong"]
    saved_data = lms.close_package()

    driver = lms.launch_package({"core": {"student_id": "bo"}})
    expect(driver.page.locator(".lesson-progress").first).to_have_text("3 steps")
    assert lms.close_package()["core"]["score"]["raw"] == ""

    driver = lms.launch_package(saved_data)
    expect(driver.page.get_by_role("radio", name="=1+1")).to_be_checked()
    lms.page.evaluate("isOffline = true")
    driver.click_control("Next")
    expect(driver.page.locator(".lms-warning")).to_contain_text("is not saving your progress")
    lms.page.evaluate("isOffline = false")
    answer_question(driver, "One")
    expect(driver.page.locator(".lms-warning")).to_be_hidden()
    assert lms.read_committed_data()["core"]["lesson_status"] == "incomplete"
    driver.page.get_by_role("link", name="Next lesson").click()
    expect(driver.page.locator("#step-title")).to_have_text("Switch a station off", timeout=ENGINE_TIMEOUT_MS)
    core = lms.close_package()["core"]
    assert (core["lesson_status"], core["score"]["raw"]) == ("completed", "50")


def test_review_mode_shows_progress_and_writes_nothing(lms):
    driver = lms.launch_package({"suspend_data": "1;belt:0,1;removed:0", "core": {"lesson_mode": "review"}})
    expect(driver.page.locator(".card", has_text="The residual stream").first).to_contain_text("2 of 10 steps")
    assert lms.page.evaluate("[API.cmi.core.lesson_status, window.committed]") == ["not attempted", None]
