"""The analyses on trained checkpoints, compared with published results and with TransformerLens."""

from functools import lru_cache

import numpy as np
import pytest

from streamglass.model import Edit, OtherText, analysis, load
from streamglass.model.analysis import Question, complete
from streamglass.model.recipes.synthetic import geography
from streamglass.model.recipes.synthetic.templates import parse_row
from streamglass.model.registry.catalog import TEXT_MODEL_IDS
from tests.support.random_experiments import compute_logit_difference
from tests.support.shared_models import load_shared_model

# Prompts of the indirect object identification (IOI) task.
CLEAN_PROMPT = "When Mary and John went to the store, John gave a drink to"
CORRUPTED_PROMPT = "When Mary and John went to the store, Mary gave a drink to"

load_cached_model = lru_cache(maxsize=1)(load_shared_model)


@pytest.fixture
def ioi_run():
    return load_cached_model("gpt2").run(CLEAN_PROMPT)


@pytest.fixture
def ioi_question(ioi_run):
    return Question.of(ioi_run, " Mary", versus=" John")


def test_attribution_identifies_gpt2_name_mover_heads(ioi_run, ioi_question):
    attribution = analysis.attribute(ioi_run, ioi_question)
    values = {(part["name"], part.get("head")): part["value"] for part in attribution["parts"]}
    assert (attribution["total"], sum(values.values())) == pytest.approx((2.006, 2.006), abs=1e-3)
    assert values["decoder.9.self_attn", 6] == pytest.approx(1.162, abs=1e-3)
    assert values["decoder.10.self_attn", 7] == pytest.approx(-1.028, abs=1e-3)
    assert analysis.attribute_sources(ioi_run, ioi_question, "decoder.9.self_attn", 6)["values"].argmax() == 1


def test_head_sweep_matches_known_gpt2_ablation_results(ioi_run, ioi_question):
    metrics = complete(analysis.sweep_heads(ioi_run, ioi_question))["heads"]
    assert metrics["decoder.10.self_attn"][7] == pytest.approx(2.808, abs=1e-3)
    assert metrics["decoder.8.self_attn"][10] == pytest.approx(1.652, abs=1e-3)


def test_head_detection_finds_published_gpt2_heads(ioi_run):
    scores = complete(analysis.find_heads(ioi_run))["scores"]

    def find_top_heads(head_pattern, count):
        """Return (block, head) pairs."""
        flat_scores = np.ravel(list(scores[head_pattern].values()))
        return {divmod(int(index), 12) for index in np.argsort(-flat_scores)[:count]}

    assert find_top_heads("induction", 5) == {(5, 1), (5, 5), (6, 9), (7, 2), (7, 10)}
    assert find_top_heads("previous", 1) == {(4, 11)}
    assert find_top_heads("duplicate", 3) == {(0, 1), (0, 5), (3, 0)}


@pytest.mark.parity
@pytest.mark.parametrize(
    ("part", "hook_suffix"), [("stream", "hook_resid_post"), ("write", "hook_mlp_out"), ("head", "attn.hook_z")]
)
def test_patch_sweep_matches_transformer_lens(ioi_run, ioi_question, part, hook_suffix):
    import torch
    from transformer_lens.model_bridge import TransformerBridge

    bridge = TransformerBridge.boot_transformers("openai-community/gpt2", device="cpu")
    sweep = complete(analysis.sweep_patches(ioi_run, ioi_question, OtherText(text=CORRUPTED_PROMPT), part))
    with torch.inference_mode():
        _, cache = bridge.run_with_cache(bridge.to_tokens(CORRUPTED_PROMPT, prepend_bos=False))
        for block in range(12):
            hook_name = f"blocks.{block}.{hook_suffix}"
            metrics = sweep["totals"][f"decoder.{block}.{'self_attn' if part == 'head' else 'ffn'}"]
            indices = list(range(len(metrics)))

            def patch_activation(value, hook, hook_name=hook_name, indices=indices):
                """Row i of the batch patches head i or position i."""
                if part == "head":
                    value[indices, :, indices] = cache[hook_name][0].transpose(0, 1)
                else:
                    value[indices, indices] = cache[hook_name][0]
                return value

            ids = torch.tensor(ioi_run.token_ids["decoder"]).repeat(len(indices), 1)
            logits = bridge.run_with_hooks(ids, fwd_hooks=[(hook_name, patch_activation)], logits_to_keep=1)[:, -1]
            expected = logits[:, ioi_question.token] - logits[:, ioi_question.versus]
            assert metrics == pytest.approx(expected.tolist(), abs=1e-3)


@pytest.mark.parity
@pytest.mark.parametrize("model_id", TEXT_MODEL_IDS)
def test_catalog_model_supports_attribution_head_sweep_and_edit(model_id):
    model = load_cached_model(model_id)
    config, stack = model.config, model.config.stacks[-1]
    prompt = "The Eiffel Tower is located in the city of" + (" [MASK]." if config.family == "encoder" else "")
    edit = Edit(prompt=prompt, subject="Eiffel Tower", answer="Rome")
    interventions = {
        "masks": {f"{stack}.1": "causal" if stack == "encoder" else "none"},
        "ablations": [{"station": f"{stack}.2.self_attn", "head": 1, "mode": "mean"}, {"station": f"{stack}.3.ffn"}],
        "neurons": [{"station": f"{stack}.4.ffn", "neuron": 7, "scale": 5}],
        "patches": [{"source": {"text": CLEAN_PROMPT}, "name": f"{stack}.1.ffn.write"}],
        "edits": [] if config.labels else [edit],
    }
    token_ids = (1, 0) if config.labels else (1000, 2000)
    for fields in ({}, interventions):
        run = model.run(prompt, **fields)
        position = run.output_row_count - 1
        for question in (Question(position, int(run["logits"][position].argmax())), Question(0, *token_ids)):
            contribution_sum = sum(part["value"] for part in analysis.attribute(run, question)["parts"])
            assert contribution_sum == pytest.approx(compute_logit_difference(run, question), abs=1e-3)

    first_sublayer, question = next(iter(config.sublayers)), Question(min(position, 2), *token_ids)
    metric = complete(analysis.sweep_heads(model.run(prompt), question))["heads"][first_sublayer][3]
    ablated_run = model.run(prompt, ablations=[{"station": first_sublayer, "head": 3}])
    assert metric == pytest.approx(compute_logit_difference(ablated_run, question), abs=1e-3)
    if not config.labels:
        trial = complete(analysis.try_edit(model.run(prompt), edit))["trials"][0]
        assert trial["after"]["probability"] > trial["before"]["probability"]


def build_fact_prompt(template_row, subject_row):
    """Return the English training sentence for `subject_row`, truncated before its answer."""
    sentence = parse_row(template_row)["en"].replace("{S}", parse_row(subject_row)["en"])
    return sentence[0].upper() + sentence[1:].partition(" {A}")[0]


def test_edit_generalizes_to_paraphrase_and_preserves_other_facts():
    model, edit = load("tiny-gpt"), Edit(prompt="The Eiffel Tower is in", subject="Eiffel Tower", answer="Rome")
    prompts = [build_fact_prompt(geography.LOCATION_TEMPLATES[1], landmark) for landmark in geography.LANDMARKS]
    prompts += [
        build_fact_prompt(templates[0], country)
        for country in geography.COUNTRIES
        for templates in (geography.CAPITAL_TEMPLATES, geography.LANGUAGE_TEMPLATES)
    ]
    report = complete(analysis.try_edit(model.run("The"), edit, prompts))
    original_trial, paraphrase_trial, *unrelated_trials = report["trials"]
    assert report["took"]
    assert paraphrase_trial["prompt"] == "The Eiffel Tower is located in"
    assert paraphrase_trial["before"]["best"]["text"] == " Paris"
    assert original_trial["after"]["best"]["text"] == paraphrase_trial["after"]["best"]["text"] == " Rome"
    assert np.mean([trial["before"]["best"]["id"] == trial["after"]["best"]["id"] for trial in unrelated_trials]) >= 0.9
