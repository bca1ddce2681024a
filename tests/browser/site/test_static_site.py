"""A built site in the browser, compared with the server."""

import base64
import gzip
import json
import shutil
from urllib.parse import quote

import httpx2
import pytest
from playwright.sync_api import expect

from streamglass.app.lessons.course import LESSON_DIRECTORY
from streamglass.app.site.builder import build_site
from tests.app.helpers import EXAMPLE_REQUESTS
from tests.browser.lesson_driver import LessonDriver
from tests.support.servers import run_server_thread
from tests.support.static_sites import (
    ENGINE_TIMEOUT_MS,
    serve_directory,
    serve_restrictively,
    wait_until_live,
    wait_until_stored,
)

HARD_TEXTS = [
    "猫在沙发上", "🙂", "sofà", "sofa\u0300", "one\r\ntwo", "“curly” l’àvia\u00a0a\tb\nc", "The cat ", "", "   ", "a",
    "<|endoftext|>", "<|end|>The", "[CLS] a [MASK]. [SEP]", "<s>a</s>", "<GO> la casa <EOS>", "the the the the",
    "</script><img src=x onerror=alert(1)>", "{{7*7}} <b> =1+1", "שלום עולם مرحبا", "Me gusta la casa.", "the " * 600,
]  # fmt: skip
# Returns a failed request's error as the server's JSON would show it.
REQUEST_SCRIPT = """(requests) => Promise.all(requests.map(([path, body]) =>
    window.streamglass.request(path, body).catch(({ code, params }) => ({ code, params }))))"""
# These responses describe the host.
HOST_SPECIFIC_PATHS = {"/api/server", "/api/models", "/api/train"}


@pytest.fixture(scope="module")
def server(site_directory):
    parent = site_directory.parent
    with (
        run_server_thread(models=parent / "models", lessons=parent / "lessons") as url,
        httpx2.Client(base_url=url, timeout=60) as client,
    ):
        yield client


def request_server(server, path, body=None):
    if isinstance(body, str):
        response = server.post(path, content=body, headers={"content-type": "application/json"})
    else:
        response = server.get(path) if body is None else server.post(path, json=body)
    value = json.loads(response.content.splitlines()[-1])
    if response.is_error:
        return {"code": value["code"], "params": value["params"]}
    return value["result"] if isinstance(value, dict) and list(value) == ["result"] else value


def list_differences(actual, expected, path=""):
    """Return the paths at which the JSON values differ. Encoded images are compared by their length."""
    if isinstance(expected, dict) and isinstance(actual, dict) and actual.keys() == expected.keys():
        pairs = {key: (actual[key], expected[key]) for key in expected if key != "revision"}
    elif isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        pairs = dict(enumerate(zip(actual, expected, strict=True)))
    elif isinstance(expected, str) and isinstance(actual, str) and len(expected) > 40 and " " not in expected:
        return [] if len(actual) == len(expected) else [path]
    else:
        is_equal = actual == (pytest.approx(expected, abs=1e-4, rel=1e-3) if isinstance(expected, float) else expected)
        return [] if is_equal else [f"{path}: {actual!r:.80} != {expected!r:.80}"]
    return [found for key, pair in pairs.items() for found in list_differences(*pair, f"{path}/{key}")]


def complete_lesson_and_ablate_head(driver, server, slug, text):
    lesson = request_server(server, f"/api/lessons/{slug}")
    steps = LessonDriver(driver).iterate_steps(f"{slug}/", lesson)
    results = [next(steps)]
    wait_until_live(driver.page)
    results += steps
    assert [error for *_, step in results for error in step["errors"]] == []
    assert list(dict.fromkeys(step["title"] for *_, step in results)) == [step["title"] for step in lesson["steps"]]

    driver.page.evaluate("sessionStorage.clear()")  # the explorer would restore its last scene
    driver.page.get_by_role("link", name="Explore", exact=True).click()
    wait_until_live(driver.page)
    driver.fill_text(text)
    driver.click_control("Every head", within="#residual-stream")
    driver.click_target("tool", "decoder.1.self_attn/0")
    driver.click_control("Switch off")
    assert driver.get_chip_labels() == ["head 1.0 off"]
    ablations = [{"station": "decoder.1.self_attn", "head": 0}]
    run = request_server(server, "/api/run", {"model": "tiny-gpt", "text": text, "ablations": ablations})
    probabilities = list(driver.get_probabilities().values())[:5]
    assert probabilities == pytest.approx([token["probability"] for token in run["next"][:5]], abs=1e-4)


def test_lesson_and_ablation_work_under_prefix_and_then_offline(site_directory, server, create_driver):
    with serve_directory(site_directory.parents[1]) as url:
        driver = create_driver(f"{url}/static-site/site", is_isolated=True)
        driver.page.set_default_timeout(ENGINE_TIMEOUT_MS)
        complete_lesson_and_ablate_head(driver, server, "heads", "The dog eats")
        wait_until_stored(driver.page)
    driver.page.context.new_cdp_session(driver.page).send("Network.clearBrowserCache")
    complete_lesson_and_ablate_head(driver, server, "homework", "The capital of France is")
    assert driver.page.evaluate("streamglass.request('api/models/random-t5')")["family"] == "encoder-decoder"


def test_site_without_media_types_shows_first_picture_and_then_equals_server(site_directory, server, create_driver):
    with serve_restrictively(site_directory) as (file_server, url):
        file_server.blocked_prefixes = ("/runtime/",)
        driver = create_driver(url, locale="es")
        driver.expected_failures += [404]
        page = driver.page
        page.add_init_script("delete Navigator.prototype.serviceWorker")  # its rejected script would log an error
        driver.load_page("lessons/belt/index.html")
        expect(page.locator("#step-title")).to_have_text(
            request_server(server, "/api/lessons/belt?language=es")["steps"][0]["title"]
        )
        driver.open_scene()
        experiment = {"model": "tiny-gpt", "text": page.locator("#text").input_value()}
        expected = [token["probability"] for token in request_server(server, "/api/run", experiment)["next"]]
        assert experiment["text"].startswith("El ")
        assert list(driver.get_probabilities().values())[:5] == pytest.approx(expected[:5], abs=1e-4)
        expect(page.locator("#residual-stream sg-figure")).to_be_visible()

        file_server.blocked_prefixes = ()
        page.locator(".engine-status button").click()
        wait_until_live(page)
        model_ids = [model["id"] for model in page.evaluate("streamglass.request('api/models')") if model["ready"]]
        assert len(model_ids) == 13
        requests = [
            *((path, body) for path, body in EXAMPLE_REQUESTS.items() if path not in HOST_SPECIFIC_PATHS),
            *((f"/api/models/{quote(model_id)}", None) for model_id in model_ids),
            *(("/api/run", {"model": model_id, "text": "la casa"}) for model_id in model_ids),
            *(
                (path, {"model": model_id, "text": text})
                for path in ("/api/tokens", "/api/merges")
                for model_id in model_ids
                for text in HARD_TEXTS
            ),
            *(
                ("/api/run", {"model": model_id, "text": text})
                for model_id in ("tiny-gpt", "tiny-translator")
                for text in HARD_TEXTS
            ),
            ("/api/run", {"model": "tiny-chat", "text": "猫 <|end|> ", "chat": {"system": "In Spanish."}}),
        ]
        for text, encoding in [
            ("¿Dónde está la Torre Eiffel? Está en París", "cp1252"),
            ("法国的首都是巴黎。" * 5, "gb18030"),
        ]:
            requests.append(("/api/text-file", {"content": base64.b64encode(text.encode(encoding)).decode()}))
        requests.remove(("/api/share", EXAMPLE_REQUESTS["/api/share"]))
        differences = {
            f"{path} {body!r:.100}": found[:3]
            for (path, body), actual in zip(requests, page.evaluate(REQUEST_SCRIPT, requests), strict=True)
            if (found := list_differences(actual, request_server(server, path, body)))
        }
        assert not differences, json.dumps(differences, indent=1)

        [link, error] = page.evaluate(
            REQUEST_SCRIPT, [["api/share", {"root": f"{url}/"}], ["api/run", {"model": "gpt2", "text": "a"}]]
        )
        assert (link["link"], link["qr"][:18], error["code"]) == (f"{url}/", "data:image/svg+xml", "not_downloaded")
        first_finished = page.evaluate("""() => {
            const experiment = { model: "tiny-gpt", text: "The cat sleeps on the sofa and the dog eats" };
            const job = streamglass.request("api/generate", { experiment, max_tokens: 40, temperature: 2, seed: 1 });
            const click = streamglass.request("api/loss", { experiment });
            return Promise.race([job.then(() => "job"), click.then(() => "click")]);
        }""")
        assert first_finished == "click"


def test_rebuild_replaces_stored_site_and_leaves_nested_site_alone(site_directory, tmp_path, create_driver):
    lesson_count = len(list(LESSON_DIRECTORY.glob("[0-9]*.md")))  # site_directory has two more
    shutil.copytree(site_directory, tmp_path / "outer")
    shutil.copytree(site_directory, tmp_path / "outer" / "inner")
    with serve_directory(tmp_path) as url:
        driver = create_driver(url, is_isolated=True)
        page = driver.page

        def count_lessons(prefix):
            driver.load_page(f"{prefix}/lessons")
            wait_until_stored(page)
            return page.locator("li.card").count()

        assert [count_lessons("outer"), count_lessons("outer/inner")] == [lesson_count + 2] * 2
        earlier_names = page.evaluate("caches.keys()")
        page.evaluate("import('streamglass:lib/storage.js').then(({ localStore }) => localStore.writeText('a', 'b'))")
        build_site(tmp_path / "outer", report=lambda message: None)
        assert count_lessons("outer") == lesson_count
        assert not page.evaluate(
            "import('streamglass:lib/storage.js').then((module) => module.localStore.readText('a'))"
        )
        page.evaluate(
            """async (name) => {
                await (await navigator.serviceWorker.ready).update();
                while (await caches.has(name)) await new Promise((resolve) => setTimeout(resolve, 100));
            }""",
            earlier_names[0],
        )
    assert [count_lessons("outer"), count_lessons("outer/inner")] == [lesson_count, lesson_count + 2]
    assert len(page.evaluate("caches.keys()")) == 2


def test_site_has_licenses_and_portable_names_within_size_limit(site_directory):
    files = [path for path in site_directory.rglob("*") if path.is_file() and path.suffix != ".zip"]
    sizes = [
        path.stat().st_size if path.suffix == ".bin" else len(gzip.compress(path.read_bytes(), 1)) for path in files
    ]
    assert sum(sizes) < 20e6
    assert [path.name for path in site_directory.rglob("[._]*")] == [".nojekyll"]
    sections = (site_directory / "licenses.txt").read_text("utf-8").split("=" * 79 + "\n")
    texts = dict(zip(sections[1::2], sections[2::2], strict=True))
    assert [title for title, text in texts.items() if len(text) < 200] == []
    assert {"pyodide", "CPython", "numpy", "plotly", "streamglass"} <= {title.split()[0] for title in texts}


def test_served_page_has_request_function(driver):
    driver.page.goto(f"{driver.url}/docs")
    run = driver.page.evaluate("streamglass.request('api/run', { model: 'lesson', text: 'la casa' })")
    assert [token["text"] for token in run["tokens"]["encoder"]] == ["la", "casa"]
