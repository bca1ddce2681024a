import base64
import gzip
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from PIL import Image

from streamglass.app import show_run
from streamglass.app.notebook import files, picture
from streamglass.model import analysis, load
from tests.support.jupyter import build_jupyter_environment

EXAMPLE_PATH = Path(__file__).parents[3] / "examples" / "find-a-head.ipynb"
WIDGET_MEDIA_TYPE = "application/vnd.jupyter.widget-view+json"
RUN = load("tiny-gpt").run("The cat sleeps on the")


def decode_images(html):
    return [Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall(r'base64,([^"]+)', html)]


def test_example_notebook_executes_and_keeps_pictures_without_a_browser(tmp_path, monkeypatch):
    for name, value in build_jupyter_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    notebook = nbformat.read(EXAMPLE_PATH, as_version=4)
    NotebookClient(notebook).execute()
    widget_cells = [cell for cell in notebook.cells if cell.cell_type == "code" and "show_run(" in cell.source]
    assert len(widget_cells) == 3
    for cell in widget_cells:
        picture_output, widget_output = cell.outputs
        assert len(decode_images(picture_output.data["text/html"])) == 5 * 7
        assert WIDGET_MEDIA_TYPE in widget_output.data
    assert f"{RUN['probs'][-1].max():.1%}" in widget_cells[0].outputs[0].data["text/html"]
    assert "·rug" in widget_cells[1].outputs[0].data["text/plain"].split("probability")[1].split()[0]
    assert len(nbformat.writes(notebook)) < 200_000


def test_static_picture_has_the_signs_of_the_stream():
    pixels = np.asarray(decode_images(picture.draw_run(RUN))[-1])[0]
    stream = RUN["decoder.2.ffn.stream"][-1]
    np.testing.assert_array_equal(pixels[:, 0] > pixels[:, 2], stream > 0)
    assert np.corrcoef(pixels[:, 3], np.abs(stream))[0, 1] > 0.9


def test_static_picture_of_a_long_text_is_bounded_and_escaped():
    html = picture.draw_run(RUN.model.run("the " * 100 + "<b>"))
    assert len(html) < 80_000
    assert "<td>&lt;</td>" in html or "<td>·&lt;</td>" in html


def test_every_specifier_of_the_bundle_resolves():
    bundle = json.loads(gzip.decompress(files.get_compressed_file("bundle", None, "")))
    for name, source in bundle.items():
        code = re.sub(r"(?s)/\*\*.*?\*/", "", source)
        for specifier in re.findall(
            r'(?m)(?:^(?:import .*|export .*|}) from |^import |\bimport\(\s*|\.resolve\()["`]([^"`]+)["`]', code
        ):
            assert specifier.removeprefix("streamglass:") in bundle, (name, specifier)


def test_page_has_the_browser_language():
    assert '<html lang="es"' in gzip.decompress(files.get_compressed_file("page", None, "fr,es-MX")).decode()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"view": "attention"}, "Choose one of: belts, output, inspector, picture, speech, heads"),
        ({"station": "decoder.9.ffn"}, "no sublayer"),
        ({"head": 0}, "head requires station"),
        ({"station": "decoder.0.self_attn", "head": 4}, "no head 4"),
        ({"position": 5}, "5"),
        ({"position": 1, "question": analysis.Question(4, 0)}, "position 4"),
        ({"height": 0}, "at least 200"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        show_run(RUN, **arguments)


def test_script_prints_the_summary(capsys):
    widget = show_run(RUN, "inspector", station="decoder.1.self_attn", head=np.int64(3))
    assert json.dumps(widget.state["selection"]) == '{"station": "decoder.1.self_attn", "head": 3}'
    assert capsys.readouterr().out == f"{RUN}\n"
    widget.close()


def test_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(ModuleNotFoundError, match=re.escape('pip install "streamglass[notebook] @ git+URL"')):
        show_run(RUN)


def test_import_loads_no_library():
    script = "import sys; from streamglass.app import show_run; print({'numpy', 'anywidget'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
