from pathlib import Path

import pytest

from streamglass.model.calculators.reference_configs import REFERENCE_CONFIGS
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.transformer.weight_shapes import count_parameters

MODELS_DOC_PATH = Path(__file__).parents[3] / "docs" / "models.md"


@pytest.mark.parametrize("model_id", CATALOG)
def test_catalog_entry_matches_reference_config(model_id):
    entry, config = CATALOG[model_id], REFERENCE_CONFIGS[model_id]
    assert (config.family, count_parameters(config)) == (entry.family, entry.parameter_count)


@pytest.mark.parametrize("model_id", CATALOG)
def test_catalog_entry_is_documented(model_id):
    entry = CATALOG[model_id]
    expected_row = f"| `{model_id}` | {entry.family} | {round(entry.parameter_count / 1e6)} M |"
    assert expected_row in MODELS_DOC_PATH.read_text("utf-8")
