"""The shared modules, used directly: scenes, view mounting, translation, URL resolution and theming."""

import json
import re

from playwright.sync_api import expect

from tests.browser.driver import TRANSLATION_EXPERIMENT

MOUNT_TWO_SCENES_SCRIPT = """async (experiment) => {
    const base = document.querySelector("link[rel=icon]").href;
    const [{ Scene }, { mountView }, { renderOutput }] = await Promise.all(
        ["state/scene", "panel/mount", "views/output"].map((name) => import(new URL(`${name}.js`, base))),
    );
    window.scenes = ["one", "two"].map((id) => {
        const scene = new Scene({ experiment, selection: {} });
        const element = Object.assign(document.createElement("section"), { id });
        document.body.prepend(element);
        mountView(element, renderOutput, scene);
        return scene;
    });
}"""


def test_scenes_share_cached_request_and_keep_separate_selections(driver):
    page = driver.page
    run_requests = []
    page.on("request", lambda request: request.url.endswith("/api/run") and run_requests.append(request))
    page.goto(f"{driver.url}/docs")
    page.evaluate(MOUNT_TWO_SCENES_SCRIPT, TRANSLATION_EXPERIMENT)
    page.evaluate("scenes[1].updateSelection({position: 1})")
    expect(page.locator("#one h2")).to_have_text("What comes after “house”")
    expect(page.locator("#two h2")).to_have_text("What comes after “i”")
    assert len(run_requests) == 1
    assert page.url.endswith("/docs")


def test_catalog_translates_messages_and_errors(driver):
    catalog = {
        "messages": {"What comes after {token}": "Després de {token}"},
        "errors": {"unknown_word": "No conec «{word}»."},
    }

    def inject_catalog(route):
        response = route.fetch()
        body = re.sub(r'(id="catalog">).*?<', lambda match: f"{match[1]}{json.dumps(catalog)}<", response.text())
        route.fulfill(response=response, body=body)

    driver.page.route(f"{driver.url}/", inject_catalog)
    driver.expected_failures.append(422)
    driver.open_scene(TRANSLATION_EXPERIMENT)
    expect(driver.page.locator("#output h2")).to_have_text("Després de “house”")
    driver.fill_text("gat")
    expect(driver.page.locator("#status")).to_have_text("No conec «gat».")


def test_list_format_and_line_breaks_follow_locale(create_driver, url):
    page = create_driver(url, locale="zh").page
    page.goto(f"{url}/docs")
    joined, lines = page.evaluate("""async () => {
        const base = document.querySelector("link[rel=icon]").href;
        const { _ } = await import(new URL("lib/i18n.js", base));
        const { splitIntoTwoLines } = await import(new URL("charts/text-metrics.js", base));
        const labels = ["目前最佳猜测", "best guess so far", "one"];
        return [_("{words}", { words: ["猫", "狗", 3] }), labels.map(splitIntoTwoLines)];
    }""")
    assert joined == "猫、狗、3"
    assert lines[0] in (["目前", "最佳猜测"], ["目前最佳", "猜测"])
    assert lines[1:] == [["best guess", "so far"], ["one", ""]]


def test_page_requests_stay_under_path_prefix(driver, url):
    page = driver.page
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.route(
        "**/class/**", lambda route: route.fulfill(response=route.fetch(url=route.request.url.replace("/class/", "/")))
    )
    driver.url = f"{url}/class"
    driver.open_scene()
    assert driver.get_tokens()[0] == "me"
    assert all(requested_url.startswith(f"{url}/class/") for requested_url in requested_urls)


def test_figures_read_color_and_scale_from_css_variables(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT)
    restyle_script = """async () => {
        document.documentElement.style.cssText = "--output: rgb(0 200 0); --figure-scale: 1.5";
        (await import(new URL("charts/figure.js", document.querySelector("link[rel=icon]").href))).repaintFigures();
    }"""
    read_color_script = """({ drawing, firstChild }) => {
        const { x, y } = drawing.marks.find((mark) => mark.fill === "output");
        const context = firstChild.querySelector("canvas").getContext("2d");
        return [...context.getImageData((x + 5) * 1.5, (y + 5) * 1.5, 1, 1).data];
    }"""
    driver.page.evaluate(restyle_script)
    assert driver.get_figure("output").evaluate(read_color_script) == [0, 200, 0, 255]
    driver.click_target("residual-stream", "decoder.1.ffn@3")
    expect(driver.page.locator("#inspector h2")).to_have_text("Decoder block 1: FFN at “the”")
