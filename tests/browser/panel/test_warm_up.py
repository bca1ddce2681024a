"""The idle render of the computation view sends no request, and leaves no element or placeholder value."""

from tests.browser.driver import CAT_EXPERIMENT

ATTENTION = "decoder.0.self_attn"
RENDER_COUNT = 3
# Records the mark count of each warm-up figure, and whether it was still in the document after its task.
RECORD_WARM_UPS_SCRIPT = """
window.warmUps = [];
new MutationObserver((records) => {
    for (const node of records.flatMap(({ addedNodes }) => [...addedNodes]))
        if (node.matches?.(".warm-up"))
            warmUps.push([node.querySelector("sg-figure").drawing.marks.length, node.isConnected]);
}).observe(document, { subtree: true, childList: true });
"""
RASTER_VALUES_SCRIPT = "figure => figure.drawing.marks.filter((mark) => mark.values).map((mark) => mark.values)"


def test_warm_up_has_no_observable_effect(driver):
    page, request_urls = driver.page, []
    page.add_init_script(RECORD_WARM_UPS_SCRIPT)
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION, position=3)
    expected_values = driver.get_figure("inspector").evaluate(RASTER_VALUES_SCRIPT)
    assert expected_values

    page.on("request", lambda request: request_urls.append(request.url))
    driver.open_scene(CAT_EXPERIMENT)
    page.wait_for_function(f"() => warmUps.length === {RENDER_COUNT}")
    assert all(mark_count > 50 and not is_connected for mark_count, is_connected in page.evaluate("warmUps"))
    assert not [url for url in request_urls if url.endswith(("/api/images", "/api/tensor", "/api/explain"))]

    driver.click_target("residual-stream", f"{ATTENTION}@3")
    assert driver.get_figure("inspector").evaluate(RASTER_VALUES_SCRIPT) == expected_values
