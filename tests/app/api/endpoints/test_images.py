"""Each pixel of `/api/images` is a real element of its block, on the scale that the response states."""

import base64

import numpy as np
import pytest

from streamglass.model import Run, load
from tests.app.helpers import IOI_EXPERIMENT

EXPERIMENT = {"model": "tiny-gpt", "text": "The cat sleeps on the sofa."}
ABLATIONS = [{"station": "decoder.0.self_attn", "head": 1}]


def build_spec(name, **fields):
    return {"kind": "weight" if "weight" in name else "tensor", "name": name, "max_rows": 3, "max_columns": 10} | fields


def fetch_images(client, *specs, experiment=EXPERIMENT):
    images = client.query_experiment("images", experiment, images=specs)["images"]
    for image in images:
        image["data"] = np.frombuffer(base64.b64decode(image["data"]), np.int8).reshape(image["rows"], image["columns"])
    return images


def assert_image_shows(image, matrix, select_element=lambda block: block.flat[np.abs(block).argmax()]):
    rows, columns = image["row_stride"], image["column_stride"]
    expected = np.array(
        [
            [
                select_element(matrix[row : row + rows, column : column + columns])
                for column in range(0, matrix.shape[1], columns)
            ]
            for row in range(0, len(matrix), rows)
        ]
    )
    assert image["shape"] == list(matrix.shape)
    assert image["peak"] == pytest.approx(np.abs(expected).max(), rel=1e-4)
    np.testing.assert_allclose(image["data"], (expected / image["limit"]).clip(-1, 1) * 127, atol=0.51)


@pytest.mark.parametrize(
    "fields", [{}, {"start": 2, "stop": 6, "max_columns": 999}, {"start": 6}, {"column_stop": 13}, {"difference": True}]
)
def test_tensor_pixels_are_the_extremes_of_their_blocks(client, fields, monkeypatch):
    monkeypatch.setattr("streamglass.model.transformer.cost.MAX_BATCH_BYTES", 1)  # one logit row per batch
    run, baseline = (load("tiny-gpt").run(EXPERIMENT["text"], ablations=ablations) for ablations in (ABLATIONS, []))
    names = [name for name in run.shapes if not name.startswith(("decoder.0", "decoder.2"))]
    specs = [build_spec(name, head=1 if run[name].ndim == 3 else None, **fields) for name in names]
    images = fetch_images(client, *specs, experiment=EXPERIMENT | {"ablations": ABLATIONS})
    for spec, image in zip(specs, images, strict=True):
        matrix, baseline_matrix = (np.float32(item.tensor(spec["name"], spec["head"])) for item in (run, baseline))
        matrix = matrix - baseline_matrix * spec.get("difference", False)
        assert_image_shows(image, matrix[spec.get("start") : spec.get("stop"), : spec.get("column_stop")])
        assert image["rows"] <= spec["max_rows"]
        assert image["columns"] <= spec["max_columns"]


def test_weight_pixels_are_the_first_elements_of_their_blocks(client):
    name, gain_name, weights = "decoder.0.self_attn.q.weight", "decoder.norm.gain", load("tiny-gpt").weights
    images = fetch_images(client, build_spec(name, head=1, start=5), build_spec(gain_name, kind="weight"))
    for image, matrix in zip(images, [weights[name][5:, 24:48], weights[gain_name][None]], strict=True):
        assert_image_shows(image, matrix, lambda block: block[0, 0])


def test_column_stop_crops_a_weight(client):
    name = "decoder.0.self_attn.q.weight"
    [image] = fetch_images(client, build_spec(name, column_stop=25))
    assert_image_shows(image, load("tiny-gpt").weights[name][:, :25], lambda block: block[0, 0])


def test_group_shares_its_largest_limit(client):
    names = ["decoder.embed.stream", "decoder.2.ffn.stream"]
    specs = [build_spec(name, group=group) for group in (None, "stream") for name in names]
    limits = [image["limit"] for image in fetch_images(client, *specs, build_spec(names[0], limit=7))]
    assert limits[0] < limits[1]
    assert limits[2:] == [limits[1], limits[1], 7]


def test_gpt2_images_are_neither_faded_by_outliers_nor_saturated(client):
    names = ["decoder.5.ffn.stream", "decoder.5.ffn.up.weight"]
    specs = [build_spec(name, max_rows=64, max_columns=96) for name in names]
    for image in fetch_images(client, *specs, experiment=IOI_EXPERIMENT):
        magnitudes = np.abs(image["data"])
        assert 15 < np.median(magnitudes) < 64
        assert (magnitudes == 127).mean() < 0.1


def test_each_stage_is_rerun_once_per_run_even_if_it_fills_the_cache(client, monkeypatch):
    stage_names, rerun_stage = [], Run.rerun_stage
    monkeypatch.setattr(Run, "rerun_stage", lambda run, name: stage_names.append(name) or rerun_stage(run, name))
    monkeypatch.setattr("streamglass.model.runs.stage_cache.ENTRY_OVERHEAD_BYTES", 1 << 30)
    specs = [build_spec(f"decoder.{block}.ffn.{part}", difference=True) for part in ("pre", "act") for block in (0, 1)]
    fetch_images(client, *specs, experiment=EXPERIMENT | {"text": "The dog", "ablations": ABLATIONS})
    assert stage_names == ["decoder.0.ffn"] * 2 + ["decoder.1.ffn"] * 2


@pytest.mark.parametrize(
    ("specs", "code"),
    [
        ([build_spec("decoder.0.self_attn.q")], "needs_head"),
        ([build_spec("decoder.0.self_attn.out.weight_by_head")], "needs_head"),
        ([build_spec("probs", head=0)], "no_head_axis"),
        ([build_spec("probs", start=99)], "empty_slice"),
        ([build_spec("decoder.0.ffn.up.weight", start=999)], "empty_slice"),
        ([build_spec("decoder.0.ffn.up.weight", difference=True)], "weight_difference"),
        ([build_spec("unknown")], "unknown_tensor"),
        ([build_spec("unknown.weight")], "unknown_weight"),
        ([build_spec("probs", max_rows=0)], "invalid_request"),
        ([build_spec("decoder.0.ffn.up.weight", max_rows=999, max_columns=999)] * 200, "images_too_large"),
    ],
)
def test_invalid_image_is_rejected(client, specs, code):
    assert client.post("/api/images", json={"experiment": EXPERIMENT, "images": specs}).json()["code"] == code
