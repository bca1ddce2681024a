"""Hooks are pure: autograd can differentiate through them, and threads can share one plan."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model.kernels import ops
from streamglass.model.kernels.gradients import value_and_grad
from streamglass.model.transformer.forward import compute_logits, run_forward_pass
from tests.support.finite_differences import assert_match_finite_differences
from tests.support.random_experiments import build_edit_fields, build_prompt_fields
from tests.support.random_models import FAMILIES, build_random_model, build_small_config, draw_model


def build_all_interventions(model, sublayer_mode):
    """Return `Experiment` fields with every kind of intervention. Each leaves a gradient path to the embeddings."""
    first_stack, last_stack = model.config.stacks[0], model.config.stacks[-1]
    source, last_head = build_prompt_fields(model, "j i h g"), model.config.heads - 1
    return {
        "ablations": [
            {"station": f"{first_stack}.0.self_attn", "head": 0, "mode": "zero"},
            {"station": f"{last_stack}.1.self_attn", "head": last_head, "mode": "mean"},
            {"station": f"{first_stack}.1.ffn", "mode": sublayer_mode},
        ],
        "neurons": [{"station": f"{first_stack}.0.ffn", "neuron": 3, "scale": 5}],
        "patches": [
            {"source": source, "name": f"{last_stack}.0.self_attn.stream", "position": 1},
            {"source": source, "name": f"{last_stack}.0.ffn.write", "position": 2},
            {"source": source, "name": f"{first_stack}.1.self_attn.z", "head": 0, "position": 3},
        ],
        "edits": [build_edit_fields(model)],
    }


def compute_perturbed_loss(run, perturbations):
    """Return a cross-entropy loss of `run`, with each of `perturbations` added to its tensor before interventions."""
    config, weights, plan_hook = run.config, run.model.weights, run.plan.create_hook()

    def add_perturbation(name, value):
        return plan_hook(name, value + perturbations[name] if name in perturbations else value)

    logits = compute_logits(config, weights, run_forward_pass(config, weights, run.inputs, add_perturbation))
    return ops.compute_cross_entropy(logits, run.inputs[run.output_stack].ids).sum()


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=8)
@given(data=st.data(), sublayer_mode=st.sampled_from(["zero", "mean"]))
def test_hook_point_gradients_match_finite_differences_under_interventions(family, data, sublayer_mode):
    model = data.draw(draw_model([family], np.float64, task="language_modeling"))
    run = model.run(**build_prompt_fields(model, "a b c d"), **build_all_interventions(model, sublayer_mode))
    zeros = {name: np.zeros(tensor.shape) for name, tensor in run.tensors.items() if not name.endswith(".mask")}

    def compute_loss(perturbations):
        return compute_perturbed_loss(run, perturbations)

    loss, gradients = value_and_grad(compute_loss)(zeros)
    [ids] = run.inputs[run.output_stack].ids
    assert loss == pytest.approx(-np.log(run["probs"][np.arange(len(ids)), ids]).sum())
    assert_match_finite_differences(gradients, compute_loss, zeros)
    first_stack = model.config.stacks[0]
    assert gradients[f"{first_stack}.embed.token"].any()
    assert not gradients[f"{first_stack}.0.self_attn.z"][:, 0].any()
    assert not gradients[f"{first_stack}.1.ffn.write"].any()


def test_concurrent_passes_with_one_plan_match_serial_passes():
    model = build_random_model(build_small_config())
    runs = [model.run(text, edits=[build_edit_fields(model)]) for text in ("a b c", "b a b", "j b d", "c c b")]
    plan, barrier = runs[0].plan, Barrier(len(runs), timeout=60)

    def run_in_lockstep(run):
        plan_hook = plan.create_hook()

        def wait_and_apply_hook(name, value):
            barrier.wait()  # every thread records its `act` before any thread updates its `write`
            return plan_hook(name, value)

        return run_forward_pass(plan.config, model.weights, run.inputs, wait_and_apply_hook)[0]

    with ThreadPoolExecutor(len(runs)) as executor:
        outputs = list(executor.map(run_in_lockstep, runs))
    assert np.array_equal(outputs, [run["decoder.out"] for run in runs])
    assert not np.allclose(outputs[0], model.run("a b c")["decoder.out"])
