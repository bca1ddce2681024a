"""Views display the server's values with the correct token labels, and support mouse, touch and keyboard."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import IOI_EXPERIMENT, TRANSLATION_EXPERIMENT


def test_lens_row_covers_each_block_and_sublayers_of_open_block(driver):
    def list_lens_targets():
        ids = driver.get_figure("residual-stream").evaluate(
            "({drawing}) => drawing.marks.flatMap((mark) => mark.target?.id ?? [])"
        )
        return [name.removesuffix(".lens") for name in ids if name.endswith(".lens")]

    driver.open_scene(TRANSLATION_EXPERIMENT)
    assert list_lens_targets() == ["decoder.0.ffn", "decoder.1.ffn"]
    assert driver.get_table("residual-stream")["rows"][-1][-1] == pytest.approx(driver.get_probabilities()["the"])
    driver.click_target("residual-stream", "decoder.token@1")
    assert list_lens_targets() == ["decoder.0.self_attn", "decoder.0.cross_attn", "decoder.0.ffn", "decoder.1.ffn"]


@pytest.mark.parametrize(
    "experiment",
    [{"model": "gpt2", "text": "Hi"}, {"model": "lesson", "text": "me"}, {"model": "llama", "text": "the cat"}],
    ids=["one token", "one token in each stack", "shared keys and values"],
)
def test_every_focus_and_tool_renders(driver, experiment):
    page = driver.page

    def assert_rendered(view):
        expect(page.locator(f"#{view} :is(canvas, .main-svg, .note:not(.set-example))").first).to_be_visible()
        expect(page.locator(".error-message:visible")).to_have_count(0)
        assert "NaN" not in page.locator(f"#{view}").inner_text()

    # One pair, because a circuit search on GPT-2's default set takes many seconds.
    driver.open_scene(experiment, prompts={"choice": "table", "table": "clean;corrupted;positive\nthe;a;the"})
    for stage in ("embed", "out", "1.ffn", "1.self_attn"):
        driver.click_target("residual-stream", f"decoder.{stage}@0")
        focus_select = page.locator("#inspector").get_by_label("Show", exact=True)
        for index in reversed(range(focus_select.locator("option").count())):
            focus_select.select_option(index=index)
            driver.wait_until_rendered()
            assert_rendered("inspector")
            if page.locator("#inspector sg-figure").count():
                assert not any("NaN" in text for text in driver.get_drawn_text("inspector"))
    focus_select.select_option(label="Weights of all heads")
    driver.wait_until_rendered()
    driver.click_target("inspector", "decoder.1.self_attn/1")
    driver.click_control("All steps")
    assert driver.get_scene_state()["selection"]["head"] == 1
    assert len(driver.get_table("inspector")["rows"]) == len(driver.get_table("inspector")["columns"]) - 1
    driver.expected_failures.append(422)  # The leak test rejects a one-token text.
    driver.click_control("Tools")
    tools = page.locator(":popover-open strong").all_inner_texts()
    page.keyboard.press("Escape")
    assert len(tools) >= 6
    fact = {"prompt": "me", "subject": "me", "answer": "red", "phrasings": "", "unrelated": ""}
    forms = {"Compare and patch": ({"text": "la"}, "Compare", "canvas"), "Edit a fact": (fact, "Edit", "table")}
    for tool in tools:
        driver.select_menu_item("Tools", tool)
        if tool in forms:
            fields, submit, result = forms[tool]
            for name, value in fields.items():
                page.locator(f"#tool [name={name}]").fill(value)
            for select in page.locator("#tool [name=station]").all():  # The last FFN is the fastest to edit.
                select.select_option(index=select.locator("option").count() - 1)
            driver.click_control(submit, within="#tool")
            expect(page.locator(f"#tool {result}").first).to_be_visible()
        assert_rendered("tool")


def test_stream_history_heatmap_supports_mouse_and_keyboard(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT, tool="journey", position=1)
    chart = driver.page.locator("#tool .chart.js-plotly-plot")
    streams = driver.post_api("journey", experiment=TRANSLATION_EXPERIMENT, stack="decoder", position=1)["streams"]
    assert chart.evaluate("(chart) => chart.data[0].z") == streams
    driver.page.locator("#tool .viewport").focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight"):
        driver.page.keyboard.press(key)
    expect(driver.page.locator(".tooltip")).to_have_text(
        f"attention 0, dimension 2: {streams[1][2]:.3g}".replace("-", "−")
    )
    chart.locator(".nsewdrag").click()
    expect(driver.page.locator("#inspector h2")).to_contain_text("Decoder block 0: FFN")


def test_residual_stream_supports_keyboard_navigation(driver):
    driver.open_scene({"model": "gpt2", "text": "the the the the"})
    page = driver.page
    page.get_by_role("application", name="Residual stream").focus()
    for key in ("ArrowRight", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".tooltip")).to_contain_text("FFN 0 adds a vector of length")
    page.keyboard.press("Enter")
    assert driver.get_scene_state()["selection"] == {"stack": "decoder", "position": 2, "station": "decoder.0.ffn"}
    page.keyboard.press("Escape")
    expect(page.locator("#inspector")).to_be_hidden()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    driver.wait_until_rendered()
    assert driver.get_chip_labels() == ["block 0 mask off"]
    expect(page.get_by_role("switch", name="block 0 (")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("switch", name="block 1 (")).to_be_focused()
    driver.click_control("Table: Residual stream")
    expect(page.get_by_role("rowheader", name="the")).to_have_count(4)


@pytest.mark.chromium_only(reason="Over BiDi, Playwright's touchscreen.tap does nothing.")
def test_tap_shows_tooltip_and_selects_cell(create_driver, url):
    driver = create_driver(url, 390, 800, has_touch=True, is_mobile=True)
    driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.get_figure("residual-stream").scroll_into_view_if_needed()
    driver.page.touchscreen.tap(*driver.locate_target("residual-stream", "decoder.1.ffn.lens"))
    expect(driver.page.locator(".tooltip")).to_contain_text("If the model stopped after decoder FFN 1")
    driver.page.touchscreen.tap(*driver.locate_target("residual-stream", "decoder.1.ffn@3"))
    expect(driver.page.locator("#inspector h2")).to_have_text("Decoder block 1: FFN at “the”")
    expect(driver.page.locator("#inspector h2")).to_be_in_viewport()
    driver.wait_until_rendered()
    tooltip, inspector = (driver.page.locator(part).bounding_box() for part in (".tooltip", "#inspector"))
    assert tooltip["y"] + tooltip["height"] < inspector["y"]  # The tooltip scrolled with its cell.
    assert driver.page.evaluate("document.documentElement.scrollWidth") == 390


def test_explorer_fits_small_screens_with_all_views_open(driver):
    driver.open_scene(
        IOI_EXPERIMENT | {"masks": {"decoder.2": "none"}}, station="decoder.9.self_attn", head=6, tool="leak", example=0
    )
    page_size_script = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
    for width, height in ((1280, 720), (1366, 650)):
        driver.page.set_viewport_size({"width": width, "height": height})
        driver.wait_until_rendered()
        assert driver.page.evaluate(page_size_script) == [width, height]
        for view in ("residual-stream", "output", "inspector", "tool"):
            expect(driver.page.locator(f"#{view}")).to_be_in_viewport(ratio=1)
    count_visible_rows_script = """({drawing: {marks}, firstElementChild: viewport}) => {
        const findMark = (id) => marks.find(({target}) => target?.id === id);
        const margins = findMark("decoder.embed@0").y + findMark("decoder.11.ffn.lens").height;
        return (viewport.clientHeight - margins) / findMark("decoder.embed@0").height;
    }"""
    assert driver.get_figure("residual-stream").evaluate(count_visible_rows_script) >= 12
    driver.page.set_viewport_size({"width": 640, "height": 360})  # Equivalent to 1280 × 720 at 200% zoom.
    driver.wait_until_rendered()
    assert driver.page.evaluate(page_size_script)[0] <= 640


def test_long_text_scrolls_inside_view(driver):
    driver.open_scene({"model": "lesson", "text": "me gusta", "target": "red house " * 150})
    viewport = driver.page.get_by_role("application", name="Residual stream")
    assert viewport.evaluate("(view) => view.scrollTop") > 3000  # The predicting token is scrolled into view.
    assert driver.page.evaluate("document.documentElement.scrollHeight") == 720
    driver.click_target("residual-stream", "decoder.0.self_attn@150")
    assert driver.get_scene_state()["selection"]["position"] == 150
    expect(driver.page.get_by_role("switch", name="decoder block 1")).to_be_in_viewport()
    scroll_top = viewport.evaluate("(view) => view.scrollTop")
    x, y = driver.locate_target("residual-stream", "decoder.0.self_attn@150")
    driver.page.mouse.click(x, y + 25)
    driver.wait_until_rendered()
    assert driver.get_scene_state()["selection"]["position"] > 150
    assert viewport.evaluate("(view) => view.scrollTop") == scroll_top  # A selection by pointer does not scroll.


def test_api_docs_page_needs_no_external_host(driver):
    driver.page.goto(f"{driver.url}/docs")
    driver.page.locator("section", has_text="POST /api/run").get_by_role("link").first.click()
    expect(driver.page.locator(":target")).to_contain_text("ablations")
