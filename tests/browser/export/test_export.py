"""Parses exported PNG, SVG and CSV files and compares them with the API's values."""

import csv
import io
import struct
from xml.etree import ElementTree

import pytest

from tests.browser.driver import CAT_EXPERIMENT

BUTTON_LABELS = {"svg": "Drawing (SVG)", "png": "Picture (PNG)", "csv": "Numbers (CSV)"}
SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"
READ_PIXEL_SCRIPT = """async ([x, y]) => {
    const image = document.querySelector(".export-preview");
    const context = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
    context.drawImage(image, 0, 0);
    return [...context.getImageData(x * image.naturalWidth, y * image.naturalHeight, 1, 1).data].slice(0, 3);
}"""


class ExportDialog:
    """The open Export dialog of a view."""

    def __init__(self, driver, view):
        self.page = driver.page
        self.page.locator(view).get_by_role("button", name="Export", exact=True).click()
        self.page.locator(".export-preview").evaluate("(image) => image.decode()")

    def download_file(self, extension):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=BUTTON_LABELS[extension]).click()
        assert download.value.suggested_filename.endswith(f".{extension}")
        return download.value.path().read_bytes()

    def download_csv_rows(self):
        return list(csv.reader(io.StringIO(self.download_file("csv").decode("utf-8-sig"))))

    def download_svg(self):
        return ElementTree.fromstring(self.download_file("svg"))


def list_svg_texts(svg):
    return [node.text for node in svg.iter(f"{SVG_NAMESPACE}text")]


def test_output_exports_match_api_probabilities(driver):
    driver.open_scene(CAT_EXPERIMENT)
    expected = [prediction["probability"] for prediction in driver.post_api("run", **CAT_EXPERIMENT)["next"]]
    dialog = ExportDialog(driver, "#output")
    assert [float(row[1]) for row in dialog.download_csv_rows()[1:]] == pytest.approx(expected, rel=1e-6)
    svg = dialog.download_svg()
    assert {"What comes after “·the”", "probability", f"{expected[0]:.1%}"} <= set(list_svg_texts(svg))
    assert list_svg_texts(svg)[-1] == "Streamglass · Tiny GPT · The cat sleeps on the"
    boxes = [
        box
        for box in svg.iter(f"{SVG_NAMESPACE}rect")
        if box.get("x") == svg.findall(f"{SVG_NAMESPACE}rect")[1].get("x")
    ]
    tracks, bars = boxes[::2], boxes[1::2]
    fractions = [float(bar.get("width")) / float(track.get("width")) for track, bar in zip(tracks, bars, strict=True)]
    assert fractions == pytest.approx(expected, abs=1e-4)
    width, height = (float(svg.get(side)) for side in ("width", "height"))
    png = dialog.download_file("png")
    assert png.startswith(b"\x89PNG")
    assert struct.unpack(">II", png[16:24]) == pytest.approx((2.25 * width, 2.25 * height), abs=1)
    end, y = float(bars[0].get("x")) + float(bars[0].get("width")), float(bars[0].get("y")) + 8
    for x, box in ((end - 3, bars[0]), (end + 3, tracks[0])):
        assert "rgb({},{},{})".format(*dialog.page.evaluate(READ_PIXEL_SCRIPT, [x / width, y / height])) == box.get(
            "fill"
        )


def test_residual_stream_and_heatmap_export_every_value(driver):
    driver.open_scene(CAT_EXPERIMENT, tool="journey")
    sublayers = driver.post_api("run", **CAT_EXPERIMENT)["stacks"]["decoder"]["stations"]
    dialog = ExportDialog(driver, "#residual-stream")
    columns = list(zip(*dialog.download_csv_rows()[1:-2], strict=True))[2:]
    assert [list(map(float, column)) for column in columns] == [sublayer["write"] for sublayer in sublayers]
    assert any(text.startswith("attention adds") for text in list_svg_texts(dialog.download_svg()))
    driver.press_keys("Escape")
    dialog = ExportDialog(driver, "#tool")
    final_stream = driver.post_api(
        "tensor", experiment=CAT_EXPERIMENT, name=f"{sublayers[-1]['name']}.stream", position=4
    )["values"]
    assert list(map(float, dialog.download_csv_rows()[-1][1:])) == final_stream
    assert "From left to right: dimension 0 to 95" in list_svg_texts(dialog.download_svg())


def test_export_escapes_markup_and_spreadsheet_formulas(driver):
    text = '=1+1 @a,"b" </text><script>alert(1)</script>{{7*7}}\x01'
    driver.open_scene(CAT_EXPERIMENT | {"text": text})
    tokens = driver.get_tokens()
    dialog = ExportDialog(driver, "#residual-stream")
    svg = dialog.download_svg()
    tags = {node.tag.removeprefix(SVG_NAMESPACE) for node in svg.iter()}
    assert tags <= {"svg", "title", "rect", "path", "text", "image"}
    assert all(image.get("href").startswith("data:image/png;base64,") for image in svg.iter(f"{SVG_NAMESPACE}image"))
    assert text.replace("\x01", "\ufffd") in "".join(list_svg_texts(svg))
    assert {"=", "+"} <= set(tokens)
    assert [row[0] for row in dialog.download_csv_rows()[1:-2]] == [
        f"'{token}" if token[0] in "=+-@" else token for token in tokens
    ]


@pytest.mark.parametrize("tool", ["heads", "diagram", "positions", "cost", "why", "neurons", "neighbours", "lens"])
def test_tool_export_includes_every_figure(driver, tool):
    driver.open_scene(CAT_EXPERIMENT, tool=tool)
    tables = driver.page.locator("#tool sg-figure").evaluate_all(
        "(elements) => elements.map(({figure}) => figure.getTable())"
    )
    title = driver.page.inner_text("#tool h2")
    dialog = ExportDialog(driver, "#tool")
    rows = dialog.download_csv_rows()
    assert tables
    assert all(table["columns"] in rows for table in tables)
    svg = dialog.download_svg()
    assert svg.find(f"{SVG_NAMESPACE}title").text == title
    if tool in ("positions", "cost", "neighbours"):
        assert float(svg.get("height")) < float(svg.get("width")), "the slide must be in landscape orientation"
        assert ("Tiny GPT" in list_svg_texts(svg)[-1]) == (tool == "neighbours"), "standalone views omit the model"


def test_export_of_picked_cell_has_no_empty_rows(driver):
    driver.open_scene(CAT_EXPERIMENT, station="decoder.1.self_attn", head=3, position=4, key=1, tab="weights")
    assert driver.page.locator("#inspector .formula").count()
    assert all(any(row) for row in ExportDialog(driver, "#inspector").download_csv_rows() if row)


def test_head_table_and_csv_have_exact_weights(driver):
    expected = pytest.approx([0.00203, 0.98026, 0.01425, 0.00318, 0.00028], abs=1e-5)
    driver.open_scene(CAT_EXPERIMENT, tool="heads")
    driver.click_control("Table: Heads")
    cells = driver.page.locator("#tool tr", has_text="head 1.3").last.locator("td")
    assert cells.evaluate_all("(cells) => cells.slice(1).map((cell) => Number(cell.dataset.value))") == expected
    rows = [row[2:] for row in ExportDialog(driver, "#tool").download_csv_rows() if row[0] == "head 1.3"]
    assert list(map(float, rows[-1])) == expected
    assert rows[0][1:] == [""] * 4, "masked weights are empty"


def test_head_table_of_long_text_is_not_pooled(driver):
    experiment = {"model": "gpt2", "text": "the cat sat" + " on" * 97}
    driver.open_scene(experiment, tool="heads")
    driver.click_control("Table: Heads")
    driver.click_control("Later rows")
    cells = driver.page.locator("#tool tbody tr").first.locator("td")
    query, *weights = cells.evaluate_all("(cells) => cells.map((cell) => Number(cell.dataset.value ?? 0))")
    fields = {"name": "decoder.0.self_attn.pattern", "head": 0, "position": query}
    assert query > 0
    assert weights == driver.post_api("tensor", experiment=experiment, **fields)["values"]


def test_sampling_csv_columns_sum_to_one(driver):
    driver.open_scene(CAT_EXPERIMENT, tool="sampling", sampling={"temperature": 3})
    _, *rows = ExportDialog(driver, "#tool").download_csv_rows()
    assert rows[-1][0] == "all others"
    assert [sum(float(row[column]) for row in rows) for column in (1, 2, 3)] == pytest.approx([1] * 3, abs=1e-5)
