"""The analyses on a stack that reads media, against plain reruns."""

import numpy as np
import pytest

from streamglass.model import OtherText, Patch, Refusal, analysis, load
from streamglass.model.analysis.causal_leak import measure_leak
from streamglass.model.analysis.stream_images import render_stream_images
from streamglass.model.transformer.input_layout import list_regions, pool_layout
from tests.support.pictures import create_random_image, encode_image, save_random_vit
from tests.support.speech import save_random_whisper

PICTURE = encode_image(create_random_image())


@pytest.fixture(scope="module")
def vit(tmp_path_factory):
    return load(save_random_vit(tmp_path_factory.mktemp("vit")))


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return load(save_random_whisper(tmp_path_factory.mktemp("whisper")))


@pytest.fixture(params=["vit", "whisper"])
def case(request):
    """A model, the fields of a run, those of another input, and a question."""
    model = request.getfixturevalue(request.param)
    if request.param == "vit":
        return model, {"media": PICTURE}, {"media": "cat"}, analysis.Question(0, 1, 0)
    return model, {"media": "train", "language": "en"}, {"media": "name", "language": "en"}, analysis.Question(3, 5, 6)


def test_run_reads_same_file_from_bytes_path_and_string(vit, tmp_path):
    path = tmp_path / "picture.png"
    path.write_bytes(PICTURE)
    runs = [vit.run(media=source) for source in (PICTURE, path, str(path))]
    assert runs[0].experiment == runs[1].experiment == runs[2].experiment
    assert runs[0].token_ids == runs[2].token_ids != vit.run(media="cat").token_ids
    assert str(path) not in repr(runs[1])


def test_regions_of_grid_are_squares_and_those_of_sound_end_with_padding():
    grid = pool_layout({"kind": "image", "start": 1, "stop": 197, "rows": 14, "columns": 14, "seconds": None})
    assert grid["row_starts"] == [0, *range(1, 197, 14)]
    assert list_regions(grid)[:3] == [[0], [1, 2, 15, 16], [3, 4, 17, 18]]
    assert sorted(np.concatenate(list_regions(grid))) == list(range(197))
    sound = pool_layout({"kind": "audio", "start": 0, "stop": 115, "rows": 1, "columns": 1500, "seconds": 0.02})
    assert sound["row_starts"] == [*range(0, 115, 17), 115]
    assert list_regions(sound)[-2:] == [list(range(108, 115)), list(range(115, 1500))]


def test_occlusion_equals_run_with_region_zeroed(case, monkeypatch):
    monkeypatch.setattr("streamglass.model.transformer.input_layout.MAX_REGIONS_PER_SIDE", 3)
    model, fields, _, question = case
    run = model.run(**fields)
    scores = analysis.complete(analysis.compute_saliency(run, question))["scores"]["encoder"]
    for region in list_regions(run.layouts["encoder"])[1::4]:
        assert len(region) > 1
        factors = ~np.isin(np.arange(len(scores)), region)[:, None]
        zeroed = model.run(**fields, taps={"encoder.embed.token": lambda value, factors=factors: value * factors})
        np.testing.assert_allclose(scores[region], question.total(run) - question.total(zeroed), atol=1e-4)


def test_integrated_gradients_sum_to_change_of_metric(vit):
    job = analysis.compute_saliency(vit.run(media=PICTURE), analysis.Question(0, 1, 0), "integrated_gradients")
    result = analysis.complete(job)
    assert result["scores"]["encoder"].sum() == pytest.approx(result["total"] - result["zeroed"], abs=0.05)


def test_patch_of_whole_embedding_gives_logits_of_other_file(case):
    model, fields, other_fields, _ = case
    patched = model.run(**fields, patches=[Patch(source=OtherText(**other_fields), name="encoder.embed.stream")])
    np.testing.assert_allclose(patched["logits"], model.run(**other_fields)["logits"], atol=1e-4)
    assert np.abs(patched["logits"] - model.run(**fields)["logits"]).max() > 0.01


def test_comparison_of_two_files_has_no_shared_rows(case):
    model, fields, other_fields, _ = case
    comparison = analysis.compare(model.run(**fields), OtherText(**other_fields))
    assert all(stack["distances"][-1].min() > 0 for stack in comparison["stacks"].values())


def test_mean_ablation_uses_mean_over_first_samples(vit):
    expected = np.mean(
        [vit.run(media=name)["encoder.0.ffn.write"] for name in ("cat", "coffee", "photographer")], (0, 1)
    )
    run = vit.run(media=PICTURE, ablations=[{"station": "encoder.0.ffn", "mode": "mean"}])
    np.testing.assert_allclose(run["encoder.0.ffn.write"][3], expected, atol=1e-5)


def test_stream_image_has_one_row_per_group(case):
    model, fields, _, _ = case
    run = model.run(**fields)
    assert render_stream_images(run)["images"]["encoder.embed"]["rows"] == len(run.layouts["encoder"]["row_starts"])


def test_leak_test_keeps_forced_tokens_and_its_rewrite_is_valid_target(whisper):
    run = whisper.run(media="train", target=" a")
    report = measure_leak(run)
    assert report["shared"] >= 4
    assert measure_leak(run, report["rewrite"])["tokens"][:4] == report["tokens"][:4] == run.tokens["decoder"][:4]
    with pytest.raises(Refusal, match="Generate a few tokens"):
        measure_leak(whisper.run(media="train"))
