"""The widget of a run whose picture came from Python."""

import json

import numpy as np

from streamglass.app import show_run
from streamglass.app.notebook import files
from streamglass.model import OtherText, load
from tests.support.pictures import create_random_image, encode_image, save_random_vit


def request_json(widget, path, body):
    message = {"type": "request", "id": 0, "path": path, "body": json.dumps(body)}
    while not (reply := widget._backend.handle_message("view", message))["done"]:
        message = {"type": "next", "id": 0}
    assert reply["status"] == 200, reply
    return json.loads(reply["content"])


def test_widget_serves_files_of_run_and_source_without_upload(tmp_path):
    model = load(save_random_vit(tmp_path))
    picture, other_picture = (encode_image(create_random_image(seed=seed)) for seed in (0, 1))
    run = model.run(media=picture, taps={"encoder.0.ffn.write": lambda value: value * 2})
    widget = show_run(run, "patch", source=OtherText(media=other_picture))
    experiment, source = widget.state["experiment"], widget.state["selection"]["other"]
    probs = request_json(widget, "api/tensor", {"experiment": experiment, "name": "probs"})["values"]
    np.testing.assert_allclose(probs, run["probs"], atol=1e-6)
    [prediction, *_] = request_json(widget, "api/compare", {"experiment": experiment, "source": source})["next"]
    np.testing.assert_allclose(prediction["probability"], model.run(media=other_picture)["probs"].max(), atol=1e-5)
    assert request_json(widget, "api/preview", {"model": experiment["model"], "media": experiment["media"]})["data"]
    assert files.get_compressed_file("bundle", None, "en")
