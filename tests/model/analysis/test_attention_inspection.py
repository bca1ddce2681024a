import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamglass.model.analysis.attention_inspection import explain_attention_cell
from tests.support.random_models import build_text_fields, draw_model, draw_text


@given(draw_model(), draw_text(2), st.integers(0, 1))
def test_attention_cell_terms_reproduce_score_and_weight(model, text, key):
    run = model.run(**build_text_fields(model, text))
    cell = explain_attention_cell(run, f"{run.output_stack}.1.self_attn", 0, 0, key)
    assert cell["products"].sum() * cell["scale"] + cell["bias"] == pytest.approx(cell["score"], abs=1e-4)
    assert cell["exponential"] / cell["total"] == pytest.approx(cell["weight"], abs=1e-5)
