"""Each analysis under every pair of interventions. It reads a resumed compact run, and is compared with full runs."""

from itertools import combinations

import pytest

from streamglass.model import Edit, Experiment, OtherText, analysis
from streamglass.model.analysis import Question, complete
from streamglass.model.analysis.attention_inspection import explain_attention_cell
from streamglass.model.analysis.causal_leak import measure_leak
from streamglass.model.generation import generate
from tests.support.random_experiments import (
    build_edit_fields,
    build_prompt_fields,
    compute_logit_difference,
    execute_run,
    rerun_with_interventions,
    resume_compact_run,
)
from tests.support.random_models import FAMILIES, build_random_model, build_small_config

TOLERANCE = 1e-4


def build_interventions(model):
    """Return one value for each `Experiment` field that modifies a run of `model`."""
    first_stack, last_stack = model.config.stacks[0], model.config.stacks[-1]
    interventions = {
        "masks": {f"{last_stack}.0": "causal" if last_stack == "encoder" else "none"},
        "ablations": [{"station": f"{last_stack}.0.self_attn", "head": 0, "mode": "mean"}],
        "neurons": [{"station": f"{last_stack}.0.ffn", "neuron": 3, "scale": 5}],
        "patches": [{"source": build_prompt_fields(model, "j i"), "name": f"{first_stack}.0.self_attn.write"}],
        "edits": [build_edit_fields(model)],
        "positions": False,
        "scaling": False,
    }
    return interventions if last_stack == "encoder" else interventions | {"continuation": [7, 4]}


@pytest.fixture(scope="module", params=FAMILIES)
def cases(request):
    """For each pair of interventions: the resumed compact run, the full run, and a question at the last position."""
    model, cases = build_random_model(build_small_config(request.param, pre_norm=request.param == "decoder")), []
    for pair in combinations(build_interventions(model).items(), 2):
        experiment = Experiment(model=model.id, **build_prompt_fields(model, "a b c"), **dict(pair))
        run = resume_compact_run(model, experiment)
        cases.append((run, execute_run(model, experiment), Question(run.token_counts[run.output_stack] - 1, 4, 5)))
    return cases


def assert_matches(actual, expected, run):
    assert actual == pytest.approx(expected, abs=TOLERANCE), run.experiment


def test_attribution_sums_by_component_and_by_source(cases):
    for run, full_run, question in cases:
        name, attribution = f"{run.output_stack}.1.self_attn", analysis.attribute(run, question)
        [part] = (part for part in attribution["parts"] if (part["name"], part.get("head")) == (name, 1))
        assert_matches(attribution["sum"], compute_logit_difference(full_run, question), run)
        assert_matches(analysis.attribute_sources(run, question, name, 1)["total"], part["value"], run)


def test_sweeps_match_runs_with_one_additional_intervention(cases):
    for run, _, question in cases:
        name, source = f"{run.output_stack}.0.self_attn", build_prompt_fields(run.model, "d e f")
        ablated_run = rerun_with_interventions(run, ablations=[{"station": name, "head": 1}])
        metrics = complete(analysis.sweep_heads(run, question))["heads"]
        assert_matches(metrics[name][1], compute_logit_difference(ablated_run, question), run)

        patched_run = rerun_with_interventions(run, patches=[{"source": source, "name": f"{name}.z", "head": 1}])
        metrics = complete(analysis.sweep_patches(run, question, OtherText(**source), "head"))["totals"]
        assert_matches(metrics[name][1], compute_logit_difference(patched_run, question), run)


def test_neuron_ranking_attention_cell_and_lens_match_full_run(cases):
    for run, full_run, question in cases:
        ffn, attention, position = f"{run.output_stack}.0.ffn", f"{run.output_stack}.1.self_attn", question.position
        for neuron in analysis.strongest_neurons(run, ffn, position, 12)["neurons"]:
            assert_matches(neuron["activations"] * neuron["scale"], full_run[f"{ffn}.act"][:, neuron["neuron"]], run)
        cell = explain_attention_cell(run, attention, 1, position, 0)
        assert_matches(cell["dot"] * cell["scale"] + cell["bias"], full_run[f"{attention}.scores"][1, position, 0], run)
        assert_matches(cell["exponential"] / cell["total"], full_run[f"{attention}.pattern"][1, position, 0], run)
        assert_matches(analysis.lens_track(run, question)["probabilities"][-1], full_run["probs"][position, 4], run)


def test_edit_trial_matches_runs_without_and_with_edit(cases):
    for run, _, _ in cases:
        model = run.model
        edit, [answer_id] = Edit(**build_edit_fields(model) | {"answer": "g"}), model.vocabulary.encode("g")
        fields = run.experiment.model_dump(exclude={"model", "text", "target", "continuation", "patches"})
        [trial] = complete(analysis.try_edit(run, edit))["trials"]
        for key, additional_edits in (("before", ()), ("after", (edit,))):
            probs = model.run(edit.prompt, **fields | {"edits": (*fields["edits"], *additional_edits)})["probs"]
            assert_matches(trial[key]["probability"], probs[-1, answer_id], run)


@pytest.mark.parametrize("cases", ["decoder", "encoder-decoder"], indirect=True)
def test_generation_matches_full_recomputation_and_only_mask_override_leaks(cases):
    for run, _, _ in cases:
        new_ids = []
        for token in generate(run, 2):
            probs = rerun_with_interventions(run, continuation=new_ids)["probs"]
            assert_matches(token["probability"], probs[-1].max(), run)
            new_ids.append(token["id"])
        assert (measure_leak(run)["largest"] > 0) == bool(run.experiment.masks), run.experiment
