"""ViT against transformers, from the same file. `make parity` adds the catalog's checkpoint."""

import dataclasses
import inspect
import io
import re
import shutil

import numpy as np
import pytest
import transformers
from PIL import Image
from safetensors.torch import save_file

from streamglass.model import Refusal, load
from streamglass.model.checkpoints.architectures.vit import (
    FIXED_PREPROCESSOR_SETTINGS,
    PreprocessorSettings,
    ViTArchitecture,
)
from streamglass.model.checkpoints.hugging_face import COMMON_FIXED_SETTINGS
from streamglass.model.media.files import resolve_media
from streamglass.model.registry.catalog import CATALOG
from tests.model.checkpoints.test_config_keys import FAMILY_KEYS, INERT_KEYS
from tests.support.parity import assert_matches_reference
from tests.support.pictures import create_orientation_exif, create_random_image, encode_image, save_random_vit
from tests.support.random_checkpoints import update_json_file
from tests.support.shared_models import load_shared_model
from tests.support.vit_reference import ViTReference

PHOTO = create_random_image()
FILES = {
    **{f"jpeg-{index}": encode_image(PHOTO, "JPEG", exif=create_orientation_exif(index)) for index in range(1, 9)},
    **{f"jpeg-{mode}": encode_image(create_random_image(mode), "JPEG") for mode in ("L", "CMYK")},
    "jpeg-progressive": encode_image(PHOTO, "JPEG", progressive=True),
    "mpo": encode_image(PHOTO, "MPO", save_all=True, append_images=[create_random_image(seed=1)]),
    **{f"png-{mode}": encode_image(create_random_image(mode)) for mode in ("RGB", "RGBA", "LA", "P", "1")},
    "png-palette-transparency": encode_image(create_random_image("P"), transparency=bytes(range(256))),
    "png-one-pixel": encode_image(create_random_image(size=(1, 1))),
    "png-tall": encode_image(create_random_image(size=(30, 900))),
    **{f"webp-{mode}": encode_image(create_random_image(mode), "WebP") for mode in ("RGB", "RGBA")},
}
INTERVENTIONS = {
    "covered": [2, 9, 24],
    "ablations": [{"station": "encoder.0.self_attn", "head": 1}, {"station": "encoder.1.ffn"}],
    "masks": {"encoder.0": "causal"},
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return save_random_vit(tmp_path_factory.mktemp("vit"))


@pytest.fixture(scope="module")
def model(directory):
    return load(directory)


@pytest.fixture(scope="module")
def reference(directory):
    return ViTReference(directory)


@pytest.fixture
def copied_directory(directory, tmp_path):
    return shutil.copytree(directory, tmp_path / "vit")


@pytest.mark.parametrize("name", FILES)
def test_run_of_file_matches_transformers(model, reference, name):
    assert_matches_reference(model.run(media=FILES[name]), reference)


def test_run_with_interventions_matches_transformers(model, reference):
    run = model.run(media="cat", **INTERVENTIONS)
    assert_matches_reference(run, reference)
    assert np.abs(run["probs"] - model.run(media="cat")["probs"]).max() > 0.01


@pytest.mark.parametrize(
    "options",
    [{"qkv_bias": False, "hidden_act": "relu", "head_dim": 6}, {"problem_type": "multi_label_classification"}],
    ids=str,
)
def test_config_option_matches_transformers(tmp_path, options):
    save_random_vit(tmp_path, **options)
    assert_matches_reference(load(tmp_path).run(media="cat"), ViTReference(tmp_path))


def test_base_model_has_no_output_head(tmp_path):
    save_random_vit(tmp_path, "ViTModel")
    assert_matches_reference(load(tmp_path).run(media="cat"), ViTReference(tmp_path, class_name="ViTModel"))


def test_state_dict_names_are_read(copied_directory, reference):
    save_file(reference.model.state_dict(), copied_directory / "model.safetensors")
    assert_matches_reference(load(copied_directory).run(media="cat"), reference)


@pytest.mark.parametrize(
    "updates",
    [
        *({"resample": number} for number in (0, 1, 3)),
        {"do_normalize": False, "size": [16, 24]},
        {"do_rescale": False, "image_mean": 120, "image_std": 60.5},
        {"rescale_factor": 0.01, "feature_extractor_type": "ViTFeatureExtractor"},
    ],
    ids=str,
)
def test_preprocessor_setting_matches_transformers(copied_directory, updates):
    update_json_file(copied_directory / "preprocessor_config.json", **updates)
    assert_matches_reference(load(copied_directory).run(media=FILES["png-RGB"]), ViTReference(copied_directory))


@pytest.mark.parametrize(
    ("filename", "setting", "value"),
    [
        ("preprocessor_config.json", "do_center_crop", True),
        ("preprocessor_config.json", "do_resize", False),
        ("preprocessor_config.json", "size", 16),
        ("preprocessor_config.json", "size", {"shortest_edge": 16}),
        ("preprocessor_config.json", "image_std", [1, 0, 1]),
        ("preprocessor_config.json", "resample", 99),
        ("preprocessor_config.json", "image_processor_type", "CLIPImageProcessor"),
        ("config.json", "num_channels", 1),
        ("config.json", "patch_size", [4, 2]),
        ("config.json", "architectures", ["ViTForMaskedImageModeling"]),
    ],
    ids=str,
)
def test_unsupported_setting_is_rejected_by_name(copied_directory, filename, setting, value):
    update_json_file(copied_directory / filename, **{setting: value})
    with pytest.raises(Refusal, match=setting):
        load(copied_directory)


def test_missing_preprocessor_file_is_named(copied_directory):
    (copied_directory / "preprocessor_config.json").unlink()
    with pytest.raises(Refusal, match=r"no preprocessor_config\.json"):
        load(copied_directory)


def test_every_key_of_transformers_is_honored_rejected_or_inert():
    source = inspect.getsource(transformers.models.vit.modeling_vit)
    keys = {field.name for field in dataclasses.fields(transformers.ViTConfig)}
    keys |= set(re.findall(r'\bconfig(?:\.|, ")(\w+)', source))
    keys -= {*ViTArchitecture.model_fields, *ViTArchitecture.fixed_settings, *COMMON_FIXED_SETTINGS}
    assert keys - FAMILY_KEYS - INERT_KEYS == {"encoder_stride", "pooler_act", "pooler_output_size"}  # of other heads
    assert ViTArchitecture().build_config() == ViTArchitecture(**transformers.ViTConfig().to_dict()).build_config()

    processor_keys = transformers.ViTImageProcessorPil.valid_kwargs.__annotations__.keys()
    assert processor_keys - {*PreprocessorSettings.model_fields, *FIXED_PREPROCESSOR_SETTINGS} == {
        *("crop_size", "pad_size"),  # of rejected steps
        "do_convert_rgb",  # always applied
        *("data_format", "input_data_format", "device", "return_tensors", "disable_grouping", "image_seq_length"),
    }


@pytest.mark.parametrize("position", [-1, 0, 25])
def test_covering_rejects_position_that_is_not_a_patch(model, position):
    with pytest.raises(Refusal, match=f"Position {position} is not a patch. Cover positions from 1 to 24"):
        model.run(media="cat", covered=[position])


def test_text_model_rejects_covering():
    with pytest.raises(Refusal, match="covered"):
        load_shared_model("lesson").run("me gusta", covered=[1])


@pytest.mark.parity
@pytest.mark.parametrize("fields", [{}, INTERVENTIONS], ids=["baseline", "interventions"])
def test_catalog_checkpoint_matches_transformers(fields):
    model, reference = load_shared_model("vit-base"), ViTReference(CATALOG["vit-base"].find_cached_directory())
    photo = Image.open(io.BytesIO(resolve_media("coffee", "image").data)).resize((2016, 1512))
    files = [
        "cat-and-coffee",
        encode_image(photo, "JPEG", exif=create_orientation_exif(6)),
        encode_image(photo.convert("RGBA").rotate(20), compress_level=1),
        encode_image(photo, "WebP"),
    ]
    for media in files:
        print(assert_matches_reference(model.run(media=media, **fields), reference))


@pytest.mark.parity
@pytest.mark.parametrize(
    ("sample", "expected_label"),
    [("cat", "Egyptian cat"), ("coffee", "espresso"), ("photographer", "tripod"), ("rocket", "space shuttle")],
)
def test_catalog_checkpoint_labels_sample(sample, expected_label):
    run = load_shared_model("vit-base").run(media=sample)
    assert run.config.labels[run["probs"].argmax()] == expected_label


@pytest.mark.parity
@pytest.mark.parametrize(
    ("sample", "fields", "is_cat"),
    [
        ("cat-and-coffee", {}, False),
        ("cat-and-coffee", {"covered": [118, 119, 120, 132, 133, 134, 146, 147, 148]}, True),
        ("cat-and-coffee", {"ablations": [{"station": "encoder.11.self_attn", "head": 6}]}, True),
        ("cat", {"positions": False}, False),
    ],
)
def test_catalog_checkpoint_confirms_captions_of_examples(sample, fields, is_cat):
    run = load_shared_model("vit-base").run(media=sample, **fields)
    assert run.config.labels[run["probs"].argmax()].endswith(" cat") == is_cat
