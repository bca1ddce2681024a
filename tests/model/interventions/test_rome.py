from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from streamglass.model import Edit, analysis
from streamglass.model.interventions.rome import solve_edit
from tests.support.random_experiments import build_edit_fields
from tests.support.random_models import FAMILIES, build_random_model, build_small_config


def apply_solution_to_weights(model, edit):
    """Return `model` with key ⊗ delta added to W_down of block 0, which is the default block of a small model."""
    *_, solution = solve_edit(model, edit)
    name = f"{model.config.stacks[0]}.0.ffn.down.weight"
    return replace(model, weights=model.weights | {name: model.weights[name] + np.outer(solution.key, solution.delta)})


@pytest.mark.parametrize("family", FAMILIES)
def test_edit_matches_rank_one_weight_update_and_increases_answer_probability(family):
    # With reference texts the loss is a mean over prompt variants, and the original prompt's term may increase.
    model = replace(build_random_model(build_small_config(family, gated=True, ffn_width=64)), references=())
    edit = Edit(**build_edit_fields(model))
    updated_model = apply_solution_to_weights(model, edit)
    np.testing.assert_allclose(
        model.run("j b a", edits=[edit])["probs"], updated_model.run("j b a")["probs"], atol=1e-5
    )

    [trial] = analysis.complete(analysis.try_edit(model.run("a"), edit))["trials"]
    [answer_id] = model.vocabulary.encode("h")
    before, after = (variant.run(edit.prompt)["probs"][-1, answer_id] for variant in (model, updated_model))
    assert (trial["before"]["probability"], trial["after"]["probability"]) == pytest.approx((before, after), abs=1e-5)
    assert after > before


def test_edit_matches_weight_update_when_activations_are_modified():
    model = build_random_model(build_small_config())
    edit = Edit(**build_edit_fields(model))
    fields = {
        "neurons": [{"station": "decoder.0.ffn", "neuron": 3, "scale": 5}],
        "taps": {"decoder.0.ffn.act": lambda act: act / 2},
    }
    expected = apply_solution_to_weights(model, edit).run("j b a", **fields)["probs"]
    np.testing.assert_allclose(model.run("j b a", edits=[edit], **fields)["probs"], expected, atol=1e-5)


def test_resumed_solver_matches_uninterrupted_solver():
    interrupted_model, uninterrupted_model = (build_random_model(build_small_config()) for _ in range(2))
    edit = Edit(**build_edit_fields(interrupted_model))
    list(islice(solve_edit(interrupted_model, edit), 8))
    assert next(solve_edit(interrupted_model, edit)).step == 9
    actual, expected = (model.run("a b c", edits=[edit])["probs"] for model in (interrupted_model, uninterrupted_model))
    assert np.array_equal(actual, expected)
