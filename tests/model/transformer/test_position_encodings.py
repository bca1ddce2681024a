from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from streamglass.model.transformer.config import PositionEncodingName
from streamglass.model.transformer.position_encodings import POSITION_ENCODINGS
from tests.support.random_models import build_random_model, build_small_config

PROJECT_DIRECTORY = Path(__file__).parents[3]


def test_every_position_encoding_name_has_registry_entry():
    assert set(POSITION_ENCODINGS) == set(get_args(PositionEncodingName))


@pytest.mark.parametrize(
    ("path_pattern", "label_template", "min_file_count"),
    [
        ("app/**/*.py", "{}", 1),  # the help text of `streamglass train`
        ("static/**/*.js", "{}: _(", 2),  # the training form and the embedding's captions
        ("docs/api.md", "`{}`", 1),
        ("docs/training.md", "`{}`", 1),
    ],
)
def test_every_position_encoding_is_labeled_for_users(path_pattern, label_template, min_file_count):
    labels = [label_template.format(name) for name in POSITION_ENCODINGS]
    texts = [path.read_text("utf-8") for path in PROJECT_DIRECTORY.glob(path_pattern)]
    assert sum(all(label in text for label in labels) for text in texts) >= min_file_count


@pytest.mark.parametrize("name", POSITION_ENCODINGS)
def test_encoder_output_depends_on_token_order_only_with_position_encoding(name):
    model = build_random_model(build_small_config("encoder", positions=name))
    output, permuted_output = (model.run(text)["encoder.out"] for text in ("a b c", "b a c"))
    assert output.dtype == np.float32
    assert np.allclose(output[-1], permuted_output[-1], atol=1e-5) == (name == "none")
