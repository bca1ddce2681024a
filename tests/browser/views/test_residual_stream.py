"""The residual stream view's vectors and layout, and the panel below it."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT, IOI_EXPERIMENT, TRANSLATION_EXPERIMENT

GET_VECTOR_SCRIPT = """({drawing: {marks}}, id) => {
    const box = marks.find(({target}) => target?.id === id);
    const isInside = ({x, y}) => x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;
    const raster = marks.find((mark) => mark.type === "raster" && isInside(mark));
    return raster && {values: raster.values[0], limit: raster.scale.limit};
}"""
LIST_LENS_LABELS_SCRIPT = """({figure}, sizes) => sizes.map(([width, height]) => {
    const {marks} = figure.drawFigure({width, height, mustFit: true});
    const boxes = marks.filter(({target}) => target?.id.endsWith(".lens"));
    const isInLensRow = ({y}) => boxes.some((box) => y >= box.y && y <= box.y + box.height);
    return marks.filter((mark) => mark.text && isInLensRow(mark)).map(({text}) => text);
})"""
GET_OVERFLOW_SCRIPT = "(view) => [view.scrollWidth - view.clientWidth, view.scrollHeight - view.clientHeight]"


def get_overflow(driver):
    return driver.page.locator("#residual-stream .viewport").evaluate(GET_OVERFLOW_SCRIPT)


def test_vectors_and_logits_equal_tensors_of_run(driver):
    def fetch_row(experiment, name, position):
        return np.array(driver.post_api("tensor", experiment=experiment, name=name, position=position)["values"])

    def assert_vector_equals(target, expected):
        vector = driver.get_figure("residual-stream").evaluate(GET_VECTOR_SCRIPT, target)
        limit = vector["limit"]
        assert vector["values"] == pytest.approx(expected.clip(-limit, limit), abs=limit / 127)

    driver.open_scene(CAT_EXPERIMENT)
    for column, name in [("embed", "embed.stream"), ("1.ffn", "1.ffn.stream"), ("out", "out")]:
        assert_vector_equals(f"decoder.{column}@2", fetch_row(CAT_EXPERIMENT, f"decoder.{name}", 2))
    assert f"{fetch_row(CAT_EXPERIMENT, 'logits', 4).max():+.2f}" in driver.get_drawn_text("output")

    ablated = CAT_EXPERIMENT | {"ablations": [{"station": "decoder.1.self_attn", "head": 3}]}
    driver.open_scene(ablated, difference=True)
    after, before = (fetch_row(experiment, "decoder.2.ffn.stream", 4) for experiment in (ablated, CAT_EXPERIMENT))
    assert_vector_equals("decoder.2.ffn@4", after - before)


@pytest.mark.parametrize("model", ["tiny-gpt", "tiny-bert", "tiny-translator"])
def test_link_and_new_text_each_take_one_request(driver, model):
    paths = []
    driver.page.on("request", lambda request: request.method == "POST" and paths.append(request.url.split("/api/")[1]))
    driver.open_scene({"model": model, "text": "the cat", "positions": False}, position=1, difference=True)
    driver.fill_text("the red cat")
    assert [path for path in paths if not path.endswith("/load")] == ["screen", "screen"]


def test_mask_switch_with_selected_head_repeats_no_part_of_screen(driver):
    driver.open_scene(CAT_EXPERIMENT, station="decoder.1.self_attn", head=0, position=2)
    paths = []
    driver.page.on("request", lambda request: paths.append(request.url.split("/api/")[-1]))
    driver.page.get_by_role("switch", name="block 2 (").click()
    driver.wait_until_rendered()
    assert [path for path in paths if path in ("screen", "run", "next", "lens", "streams", "attention")] == ["screen"]


def test_block_opens_in_full_width_panel_below_whole_stream(create_driver, url):
    driver = create_driver(url, 1366, 650)
    masks = {f"decoder.{block}": "none" for block in range(3)}
    driver.open_scene(IOI_EXPERIMENT | {"masks": masks})
    driver.click_target("residual-stream", "decoder.9")
    assert driver.get_scene_state()["selection"]["station"] == "decoder.9.self_attn"
    panel = driver.page.locator("#inspector").bounding_box()
    assert panel["height"] >= 370
    assert panel["width"] >= 1340
    assert driver.page.evaluate("document.documentElement.scrollHeight") == 650
    assert get_overflow(driver) == [0, 0]
    assert set(driver.get_tokens()) <= set(driver.get_drawn_text("residual-stream"))
    for index in range(len(masks)):
        expect(driver.page.locator("#chips .danger").nth(index)).to_be_in_viewport(ratio=1)


def test_stream_fits_phone_and_projector(create_driver, url):
    driver = create_driver(url, 390, 800)
    for experiment in (IOI_EXPERIMENT, TRANSLATION_EXPERIMENT):
        driver.open_scene(experiment)
        assert get_overflow(driver) == [0, 0]
    driver.page.set_viewport_size({"width": 1024, "height": 768})
    driver.page.evaluate("document.documentElement.toggleAttribute('data-projector')")
    driver.fill_text("red house " * 150, "target")
    assert len(driver.get_tokens()) > 300
    assert get_overflow(driver) == [0, 0]


def test_lens_row_of_narrow_figure_names_every_predicted_token(driver):
    driver.open_scene(CAT_EXPERIMENT, station="decoder.0.self_attn")
    expected_tokens = set(driver.get_table("residual-stream")["rows"][-2][1:]) - {None}
    sizes = [[width, height] for width in range(230, 400, 10) for height in (100, 200, 400)]
    for size, labels in zip(
        sizes, driver.get_figure("residual-stream").evaluate(LIST_LENS_LABELS_SCRIPT, sizes), strict=True
    ):
        assert expected_tokens <= set(labels), size
        assert "…" not in labels, size


def test_caption_term_opens_glossary_entry(driver):
    driver.open_scene(CAT_EXPERIMENT)
    driver.page.get_by_role("link", name="residual stream").press("Enter")
    definition = driver.page.locator(".definition")
    expect(definition).to_contain_text("goes with one token through the whole model")
    expect(definition).to_be_in_viewport(ratio=1)
    driver.press_keys("Escape")
    expect(definition).to_be_hidden()
