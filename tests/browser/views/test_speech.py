import pytest
from playwright.sync_api import expect

from tests.browser.layout_audit import audit_export, audit_layout
from tests.support.servers import run_server_thread
from tests.support.speech import create_chirp, encode_audio, save_random_whisper

# Records the arguments of each playback, and the microphone's tracks.
INSTRUMENT_SCRIPT = """() => {
    const { start } = AudioBufferSourceNode.prototype;
    AudioBufferSourceNode.prototype.start = function (...args) {
        window.playback = [...args, this.buffer.duration];
        start.apply(this, args);
    };
    const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (constraints) => {
        const stream = await getUserMedia(constraints);
        window.track = stream.getTracks()[0];
        return stream;
    };
}"""

LIST_RASTER_WIDTHS_SCRIPT = "({drawing}) => drawing.marks.flatMap((mark) => mark.values?.[0].length ?? [])"


def fetch_alignment(driver, **fields):
    experiment = driver.get_scene_state()["experiment"] | {"continuation": []}
    return driver.post_api("alignment", experiment=experiment, **fields)


def assert_figure_shows(driver, alignment):
    expected = [word[key] for word in alignment["words"] for key in ("start_seconds", "stop_seconds", "peak")]
    assert expected
    assert [value for row in driver.get_table("tool")["rows"] for value in row[1:4]] == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.chromium_only(reason="The fake microphone is a command-line option of Chromium.")
def test_whisper_is_opened_from_picker_and_played_ablated_and_recorded(create_driver, server_stack, tmp_path):
    save_random_whisper(tmp_path / "random-whisper", max_target_positions=16)
    driver = create_driver(server_stack.enter_context(run_server_thread(models=tmp_path)), 1366, 650)
    page = driver.page
    driver.open_scene({"model": "lesson", "text": "me gusta"})
    page.evaluate(INSTRUMENT_SCRIPT)
    driver.select_menu_item("Model", "random-whisper")
    expect(page.locator("#tool h2")).to_have_text("Words against time")
    baseline = fetch_alignment(driver)
    assert_figure_shows(driver, baseline)

    word = baseline["words"][1]
    driver.click_target("tool", "word 1")
    _, offset, duration, clip_duration = page.wait_for_function("() => window.playback").json_value()
    assert (offset, offset + duration) == pytest.approx((word["start_seconds"], word["stop_seconds"]), abs=0.07)
    assert clip_duration == pytest.approx(3.03, abs=0.01)
    driver.click_control("Step to this word")
    driver.click_control("Next token")
    assert driver.get_scene_state()["experiment"]["continuation"] == baseline["ids"][4 : word["start"] + 1]

    driver.click_control("cross head 1.2", "switch")
    assert driver.get_chip_labels() == ["cross head 1.2 off"]
    assert fetch_alignment(driver)["heads"] == [[0, 1]]
    assert_figure_shows(driver, fetch_alignment(driver))
    page.get_by_label("Head", exact=True).select_option(label="cross head 0.3")
    page.get_by_label("Spoken language").select_option(label="Catalan")
    driver.wait_until_rendered()
    assert "<|ca|>" in driver.get_tokens()
    assert_figure_shows(driver, fetch_alignment(driver, head=[0, 3]))
    assert audit_layout(page, "#tool") == audit_export(page, "#tool") == []

    state = driver.get_scene_state()
    experiment, note = state["experiment"] | {"continuation": []}, "The padding after the sound is not drawn."
    for column, expected_count in ((None, 152), (160, 200)):
        cell = column and {"name": "decoder.0.cross_attn.pattern", "index": [0, 0, column]}
        driver.navigate_to_scene(experiment, station="decoder.0.cross_attn", head=0, focus="weights", cell=cell)
        assert driver.get_figure("inspector").evaluate(LIST_RASTER_WIDTHS_SCRIPT) == [expected_count]
        assert len(driver.get_table("inspector")["columns"]) == 201
        assert (note in page.locator("#inspector").text_content()) == (not cell)
    driver.navigate_to_scene(state["experiment"], **state["selection"])

    driver.expected_failures.append(413)
    long_file = {"name": "long.wav", "mimeType": "audio/wav", "buffer": encode_audio([create_chirp(5, 8000)], 8000)}
    page.locator("#input-bar input[type=file]").set_input_files(long_file)
    expect(page.locator("#status")).to_contain_text("at least 5.0 seconds, and the limit is 4")

    driver.click_control("Record")
    expect(page.locator("#status")).to_contain_text("Speak now")
    page.wait_for_timeout(600)
    driver.click_control("Stop recording")
    expect(page.locator("#input-bar")).to_contain_text("Your file")
    assert page.evaluate("track.readyState") == "ended"
    driver.wait_until_rendered()
    page.evaluate("window.playback = null")
    driver.click_control("Listen")
    assert 0.4 < page.wait_for_function("() => window.playback").json_value()[-1] < 3

    driver.click_control("Record")
    expect(page.locator("#status")).to_contain_text("Speak now")
    short_file = long_file | {"buffer": encode_audio([create_chirp(1, 8000)], 8000)}
    page.locator("#input-bar input[type=file]").set_input_files(short_file)
    page.wait_for_function("() => track.readyState === 'ended'")
    driver.wait_until_rendered()
    page.evaluate("window.playback = null")
    driver.click_control("Listen")
    assert page.wait_for_function("() => window.playback").json_value()[-1] == pytest.approx(1, abs=0.01)

    driver.click_control("Record")
    expect(page.locator("#status")).to_contain_text("Speak now")
    driver.select_menu_item("Model", "Tiny GPT")
    assert page.evaluate("track.readyState") == "ended"
    assert driver.get_scene_state()["experiment"].keys() <= {"model", "text"}
