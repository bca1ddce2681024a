"""The page follows a model's load and the replacement of its files."""

import json
import shutil

import pytest
from playwright.sync_api import expect
from safetensors.numpy import load_file, save_file

from tests.browser.driver import CAT_EXPERIMENT
from tests.support.random_checkpoints import save_random_checkpoint
from tests.support.servers import run_server_thread

# Holds every request for the llama model until `finishLoad()`, and answers its load job with one progress line.
DELAY_LOAD_SCRIPT = """async (line) => {
    const mainUrl = document.querySelector("script[src*=main]").src;
    const { setTransport } = await import(new URL("../../api/transport.js", mainUrl));
    const { promise, resolve } = Promise.withResolvers();
    window.finishLoad = resolve;
    const sendRequest = setTransport(async (path, init) => {
        if (path === "api/models/llama") await promise;
        if (path !== "api/models/llama/load") return sendRequest(path, init);
        const start = (controller) => {
            controller.enqueue(new TextEncoder().encode(line));
            init.signal.addEventListener("abort", () => controller.error(init.signal.reason));
        };
        return new Response(new ReadableStream({ start }));
    });
}"""


def test_first_load_shows_progress_and_later_runs_request_none(driver):
    page, paths = driver.page, []
    driver.open_scene(CAT_EXPERIMENT)
    page.evaluate(DELAY_LOAD_SCRIPT, json.dumps({"done": 30, "total": 120}) + "\n")
    page.get_by_role("button", name="Model:").click()
    page.locator(":popover-open").get_by_text("llama", exact=True).click()  # the page is busy until `finishLoad()`
    progress_bar = page.get_by_role("progressbar", name="Loading the model…")
    expect(progress_bar).to_have_js_property("position", 0.25)
    page.evaluate("finishLoad()")
    expect(page.get_by_role("button", name="Model: llama")).to_be_visible()
    expect(progress_bar).to_have_count(0)
    driver.select_menu_item("Model:", "Tiny GPT")
    expect(page.get_by_role("button", name="Model: Tiny GPT")).to_be_visible()
    page.on("request", lambda request: paths.append(request.url.partition("/api/")[2]))
    driver.fill_text("The dog")
    assert "screen" in paths
    assert not any(path.startswith("models") for path in paths)


@pytest.mark.parametrize("first_request", ["run", "tool"])
def test_replaced_checkpoint_evicts_cached_responses(server_stack, create_driver, tmp_path, first_request):
    directory = save_random_checkpoint("llama", tmp_path / "models" / "llama")
    experiment = {"model": "llama", "text": "the cat"}
    url = server_stack.enter_context(run_server_thread(models=directory.parent))
    driver = create_driver(url)
    driver.open_scene(experiment)
    old_probabilities = list(driver.get_probabilities().values())
    weights = load_file(directory / "model.safetensors")
    save_file({name: 2 * weight for name, weight in weights.items()}, tmp_path / "new.safetensors")
    shutil.move(tmp_path / "new.safetensors", directory / "model.safetensors")
    new_probabilities = [token["probability"] for token in driver.post_api("run", **experiment)["next"]]
    assert new_probabilities != pytest.approx(old_probabilities)
    if first_request == "run":
        driver.fill_text("the")
        driver.fill_text(experiment["text"])
    else:
        driver.click_control("Picks the likeliest")
    assert list(driver.get_probabilities().values()) == pytest.approx(new_probabilities)
