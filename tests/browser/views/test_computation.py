"""The computation view displays the server's matrices, explains any cell, and fits its size."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.driver import CAT_EXPERIMENT, TRANSLATION_EXPERIMENT
from tests.browser.firefox import REQUIRES_REQUEST_BODY
from tests.browser.layout_audit import PROJECTOR_SIZE, audit_export, audit_layout

SOURCE_TOKENS = ["me", "gusta", "la", "casa", "roja"]
TARGET_TOKENS = ["<GO>", "i", "like", "the", "red", "house"]
ATTENTION = "decoder.1.self_attn"
MAX_WALK_LENGTH = 80
# Returns the ids of the matrices that contain a highlight.
LIST_HIGHLIGHTED_SCRIPT = """({drawing: {marks}}) => marks
    .filter(({stroke}) => stroke === "highlight")
    .map(({x, y, width, height}) => [x + width / 2, y + height / 2])
    .map(([x, y]) => marks.find((mark) => mark.target?.gridShape
        && x >= mark.x && x <= mark.x + mark.width && y >= mark.y && y <= mark.y + mark.height).target.id)"""


def fetch_tensor(driver, experiment, name, **fields):
    return np.array(driver.post_api("tensor", experiment=experiment, name=name, **fields)["values"])


def get_picked_cell(driver):
    return driver.get_scene_state()["selection"].get("cell")


def get_explained_value(driver):
    return float(driver.page.locator(".formula .result").get_attribute("data-value"))


def list_highlighted_matrices(driver):
    return set(driver.get_figure("inspector").evaluate(LIST_HIGHLIGHTED_SCRIPT))


def get_table_values(driver):
    return [row[1:] for row in driver.get_table("inspector")["rows"]]


def select_focus(driver, label):
    driver.page.locator("#inspector").get_by_label("Show", exact=True).select_option(label=label)
    driver.wait_until_rendered()


def test_stream_cell_opens_sublayer_whose_heads_sum_to_stream(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.click_target("residual-stream", f"{ATTENTION}@2")
    weights = driver.post_api("attention", experiment=TRANSLATION_EXPERIMENT, station=ATTENTION, position=2)["mean"]
    assert f"{max(weights):.0%}" in driver.get_drawn_text("residual-stream")
    driver.click_target("inspector", f"{ATTENTION}.stream title")
    assert get_table_values(driver) == fetch_tensor(driver, TRANSLATION_EXPERIMENT, f"{ATTENTION}.stream").tolist()
    select_focus(driver, "Residual addition")
    before = fetch_tensor(driver, TRANSLATION_EXPERIMENT, "decoder.0.ffn.stream")
    heads = fetch_tensor(driver, TRANSLATION_EXPERIMENT, f"{ATTENTION}.heads")
    np.testing.assert_allclose(get_table_values(driver), before + heads.sum(axis=0), atol=1e-5)
    driver.click_target("residual-stream", f"{ATTENTION}@2")
    expect(driver.page.locator("#inspector")).to_be_hidden()


def test_controls_ablate_head_and_sublayer(driver):
    cell = {"name": f"{ATTENTION}.z", "index": [0, 2, 3]}
    driver.open_scene(TRANSLATION_EXPERIMENT, station=ATTENTION, cell=cell)
    driver.click_control("1", within="#inspector .head-selector")
    assert get_picked_cell(driver)["index"] == [1, 2, 3]
    driver.click_control("Switch off", within="#inspector")
    assert driver.get_chip_labels() == ["decoder head 1.1 off"]
    expect(driver.page.locator(".explanation")).to_contain_text("switched off (ablated)")
    driver.click_control("its average")
    driver.click_control("All heads off")
    assert driver.get_scene_state()["experiment"]["ablations"] == [
        {"station": ATTENTION, "head": 1, "mode": "mean"},
        {"station": ATTENTION, "mode": "zero"},
    ]


def test_cross_attention_has_target_rows_and_source_columns(driver):
    name = "decoder.0.cross_attn"
    driver.open_scene(TRANSLATION_EXPERIMENT, station=name, head=1)
    table = driver.get_table("inspector")
    assert table["columns"][1:] == SOURCE_TOKENS
    assert [row[0] for row in table["rows"]] == TARGET_TOKENS
    pattern = fetch_tensor(driver, TRANSLATION_EXPERIMENT, f"{name}.pattern", head=1)
    assert get_table_values(driver) == pattern.tolist()
    assert {f"{value:.2f}" for value in pattern.flat} <= set(driver.get_drawn_text("inspector"))
    driver.click_target("inspector", f"{name}.pattern", 4, 3)
    expect(driver.page.locator(".explanation h3")).to_have_text("Attention weights: “red” → “casa”")
    expect(driver.page.locator(".formula")).to_contain_text(f"({pattern[4, 3]:.1%})")
    driver.click_control("← scores")
    assert list_highlighted_matrices(driver) == {f"{name}.{part}" for part in ("scores", "q", "k")}
    driver.click_control("All 16 terms")
    assert driver.page.locator(".explanation tbody tr").count() == 16
    driver.click_control("All 16 terms")
    driver.click_control("← keys K")
    expect(driver.page.locator(".explanation h3")).to_contain_text("Keys K: “casa”")
    assert list_highlighted_matrices(driver) == {f"{name}.k", f"{name}.k.weight", "encoder.out"}
    assert {"encoder output", "5×32", "32×16", "5×16"} <= set(driver.get_drawn_text("inspector"))


def test_switched_off_positions_and_scaling_are_not_drawn(driver):
    switches = {"positions": False, "scaling": False}
    driver.open_scene(CAT_EXPERIMENT | switches, station=ATTENTION)
    drawn_text = " ".join(driver.get_drawn_text("inspector"))
    assert ("queries Q" in drawn_text, "RoPE" in drawn_text, "√" in drawn_text) == (True, False, False)
    driver.navigate_to_scene(TRANSLATION_EXPERIMENT | switches, station="decoder.embed")
    drawn_text = " ".join(driver.get_drawn_text("inspector"))
    assert ("token" in drawn_text, "position" in drawn_text) == (True, False)


def test_attention_matrix_shows_applied_mask(driver):
    def get_masked_cells():
        return [[value is None for value in row] for row in get_table_values(driver)]

    causal_mask = [[column > row for column in range(6)] for row in range(6)]
    driver.open_scene(TRANSLATION_EXPERIMENT, station=ATTENTION, head=0)
    assert get_masked_cells() == causal_mask
    expect(driver.page.locator("#inspector .legend")).to_contain_text("masked")
    driver.toggle_mask("decoder block 1")
    assert get_masked_cells() == [[False] * 6] * 6
    driver.click_control("Causal mask of decoder block 1", "switch")
    assert get_masked_cells() == causal_mask


@pytest.mark.parametrize(
    ("experiment", "stack"),
    [
        (TRANSLATION_EXPERIMENT, "decoder"),
        ({"model": "llama", "text": "the cat"}, "decoder"),
        ({"model": "bert", "text": "the cat"}, "encoder"),
    ],
    ids=["post-norm", "gated", "prediction head"],
)
def test_walk_leads_from_probability_to_embedding_and_back(driver, experiment, stack):
    driver.open_scene(experiment, station=f"{stack}.out")
    driver.click_target("inspector", "probs top", 1)
    cells = []
    for _ in range(MAX_WALK_LENGTH):
        cells.append(cell := get_picked_cell(driver))
        *head, row, column = cell["index"]
        expected_value = fetch_tensor(driver, experiment, cell["name"], position=row)[*head, column]
        assert get_explained_value(driver) == pytest.approx(expected_value, rel=1e-5)
        assert list_highlighted_matrices(driver), cell
        largest_input = driver.page.locator(".explanation .input.largest")
        if not largest_input.count():
            break
        largest_input.dispatch_event("click")
        driver.wait_until_rendered()
    assert driver.get_scene_state()["selection"]["station"].endswith(".embed")
    for cell in cells[-2:-5:-1]:
        driver.page.locator(".explanation").get_by_role("button", name="Step back").dispatch_event("click")
        driver.wait_until_rendered()
        assert get_picked_cell(driver) == cell


def test_pooled_pixel_resolves_to_displayed_element_and_keys_move_by_one(driver):
    name = "decoder.1.ffn.pre"
    driver.open_scene(CAT_EXPERIMENT, station="decoder.1.ffn")
    values = fetch_tensor(driver, CAT_EXPERIMENT, name)
    driver.page.mouse.move(*driver.locate_target("inspector", name, 2, 100))
    tooltip = driver.page.locator(".tooltip")
    expect(tooltip).to_contain_text("neuron")
    tooltip_text = tooltip.inner_text()
    driver.click_target("inspector", name, 2, 100)
    expect(driver.page.locator(".explanation h3")).to_have_text(tooltip_text)
    row, column = get_picked_cell(driver)["index"]
    first_column = column - column % 3  # 384 neurons are pooled to 128 pixels.
    assert (row, abs(column - 100) <= 4) == (2, True)
    assert abs(values[2, column]) == np.abs(values[2, first_column : first_column + 3]).max()
    assert list_highlighted_matrices(driver) == {name, "decoder.1.ffn.read", "decoder.1.ffn.up.weight"}
    driver.press_keys("ArrowRight", "ArrowDown", "Enter")
    assert get_picked_cell(driver)["index"] == [3, column + 1]
    assert get_explained_value(driver) == values[3, column + 1]


def test_version_1_tabs_show_what_they_named(driver):
    expected_texts = {
        "vectors": {"head 3", "attention output", "new stream"},
        "qkv": {"queries Q", "keys K", "values V"},
        "scores": {"scores", "keys Kᵀ"},
        "mask": {"masked scores"},
        "adds": {"mixed values", "head output"},
        "weights": {"attention weights"},
    }
    for index, (tab, texts) in enumerate(expected_texts.items()):
        open_link = driver.navigate_to_scene if index else driver.open_scene
        open_link(CAT_EXPERIMENT, station=ATTENTION, head=3, position=4, key=1, tab=tab, projection="k")
        drawn_texts = set(driver.get_drawn_text("inspector"))
        assert texts <= drawn_texts
        assert "FFN output" not in drawn_texts
    assert get_explained_value(driver) == fetch_tensor(driver, CAT_EXPERIMENT, f"{ATTENTION}.pattern")[3, 4, 1]
    driver.click_control("All steps")
    selection = driver.get_scene_state()["selection"]
    assert selection["cell"] == {"name": f"{ATTENTION}.pattern", "index": [3, 4, 1]}
    assert not {"tab", "key", "projection", "focus"} & set(selection)


@pytest.mark.parametrize("cell", [{"name": f"{ATTENTION}.q", "index": [0, 99, 0]}, {"name": 3, "index": "abc"}])
def test_invalid_cell_and_focus_are_ignored(driver, cell):
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION, cell=cell, focus="constructor")
    assert "attention weights" in driver.get_drawn_text("inspector")
    expect(driver.page.locator(".formula")).to_have_count(0)


def test_whole_block_fits_laptop_and_export(create_driver, url):
    driver = create_driver(url, 1366, 650)
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION, cell={"name": f"{ATTENTION}.z", "index": [0, -1, 3]})
    assert {"queries Q", "attention weights", "neuron activations"} <= set(driver.get_drawn_text("inspector"))
    assert audit_layout(driver.page, "#inspector") == []
    assert audit_export(driver.page, "#inspector") == []


@pytest.mark.chromium_only(reason="Over BiDi, Playwright's touchscreen.tap does nothing.")
def test_sublayer_fits_phone_and_tap_picks_cell(create_driver, url):
    driver = create_driver(url, 390, 800, has_touch=True, is_mobile=True)
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION, head=3)
    assert audit_layout(driver.page, "#inspector", allows_page_scroll=True) == []
    driver.page.touchscreen.tap(*driver.locate_target("inspector", f"{ATTENTION}.pattern", 4, 1))
    expect(driver.page.locator(".formula")).to_be_in_viewport()
    assert get_picked_cell(driver)["index"] == [3, 4, 1]
    assert driver.page.evaluate("document.documentElement.scrollWidth") == 390


def test_legend_does_not_overlap_caption_of_enlarged_steps(driver):
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION, head=3, focus="scores..softmax")
    legend, caption = (
        driver.page.locator(f"#inspector {name}").bounding_box() for name in (".legend", ".empty .caption")
    )
    assert legend["y"] + legend["height"] <= caption["y"]
    assert audit_layout(driver.page, "#inspector") == []


def test_three_sublayer_block_fits_laptop(driver):
    driver.page.set_viewport_size({"width": 1366, "height": 650})
    driver.open_scene(TRANSLATION_EXPERIMENT, station=ATTENTION)
    drawn_texts = driver.get_drawn_text("inspector")
    assert [drawn_texts.count(title) for title in ("attention weights", "FFN output")] == [2, 1]
    assert audit_layout(driver.page, "#inspector", min_font_size=8) == []


def test_phone_figure_is_as_high_as_enlarged_step(driver):
    driver.page.set_viewport_size({"width": 390, "height": 800})
    driver.open_scene(CAT_EXPERIMENT, station="decoder.1.ffn", focus="neurons")
    measure_script = """({drawing: {marks}, firstChild}) =>
        firstChild.offsetHeight - marks.find(({type}) => type === "raster").height"""
    assert driver.get_figure("inspector").evaluate(measure_script) < 50  # the title and the shape


@REQUIRES_REQUEST_BODY
def test_intervention_requests_tensors_at_once_and_reuses_weights(driver):
    page, routes, requests = driver.page, [], []
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION, head=0)
    page.route("**/api/screen", lambda route: routes.append(route))
    page.on("request", lambda request: request.url.endswith(("/images", "/tensor")) and requests.append(request))
    with page.expect_response("**/api/images") as response:
        page.get_by_role("button", name="Switch off", exact=True).click()
    routes[0].continue_()
    driver.wait_until_rendered()
    assert requests == [response.value.request]
    assert {spec["kind"] for spec in requests[0].post_data_json["images"]} == {"tensor"}


def test_sublayers_that_do_not_fit_collapse_to_tabs(driver):
    driver.page.set_viewport_size({"width": 1024, "height": 650})
    driver.open_scene(TRANSLATION_EXPERIMENT, station=ATTENTION)
    assert {"Cross-attention", "FFN (MLP)"} <= set(driver.get_drawn_text("inspector"))
    driver.click_target("inspector", "decoder.1.ffn tab")
    expect(driver.page.locator("#inspector h2")).to_have_text("Decoder block 1: FFN at “house”")
    driver.click_target("inspector", f"{ATTENTION} tab")
    assert driver.get_scene_state()["selection"]["station"] == ATTENTION


def test_legend_omits_attention_if_only_ffn_is_drawn(driver):
    driver.page.set_viewport_size({"width": 390, "height": 800})
    driver.open_scene(CAT_EXPERIMENT, station="decoder.1.ffn")
    legend = driver.page.locator("#inspector .legend")
    assert "attention weights" not in driver.get_drawn_text("inspector")
    expect(legend.get_by_text("positive")).to_be_visible()
    expect(legend.get_by_text("attention weight")).to_be_hidden()
    driver.click_control("Attention", within="#inspector")
    expect(legend.get_by_text("attention weight")).to_be_visible()


def test_repeated_enter_follows_largest_input(driver):
    driver.open_scene(CAT_EXPERIMENT, station="decoder.out", cell={"name": "decoder.out", "index": [4, 63]})
    largest_input = driver.page.locator(".explanation .input.largest")
    driver.page.locator(".formula-term").first.focus()
    driver.press_keys("Enter")
    for _ in range(MAX_WALK_LENGTH):
        if not largest_input.count():
            break
        expect(largest_input).to_be_focused()
        driver.press_keys("Enter")
    assert get_picked_cell(driver)["name"] == "decoder.embed.token"


@pytest.mark.parametrize("target", ["decoder.1.ffn@2", "decoder.token@2"])
def test_selecting_another_token_clears_picked_cell(driver, target):
    driver.open_scene(CAT_EXPERIMENT, station=ATTENTION, cell={"name": f"{ATTENTION}.z", "index": [3, 4, 1]})
    driver.click_target("residual-stream", target)
    assert get_picked_cell(driver) is None


def test_projector_title_has_at_most_two_lines(create_driver, url):
    driver = create_driver(url, **PROJECTOR_SIZE)
    experiment = TRANSLATION_EXPERIMENT | {"model": "tiny-translator"}
    driver.open_scene(experiment, station="decoder.0.cross_attn")
    driver.press_keys("p")
    line_count = driver.page.locator("#inspector h2").evaluate(
        "(title) => Math.floor(title.clientHeight / parseFloat(getComputedStyle(title).lineHeight))"
    )
    assert line_count <= 2
