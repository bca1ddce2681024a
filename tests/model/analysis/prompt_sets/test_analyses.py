"""The expected values come from whole forward passes with the intervention, and from the `statistics` module."""

import statistics

import pytest

from streamglass.model import Experiment, Refusal, analysis, load
from streamglass.model.analysis.prompt_sets import analyses

TABLES = {
    "tiny-gpt": """clean,corrupted,positive,negative
The cat eats,The horse eats,fish|meat,hay|grass|carrots
The capital of France is,The capital of Spain is,Paris,Madrid
Today the dog drinks,Today the man drinks,water,""",
    "tiny-bert": """clean,corrupted,positive,negative
the cat eats [MASK].,the dog eats [MASK].,fish|meat,bread
today the cat [MASK] milk.,today the dog [MASK] milk.,drinks,eats""",
    "lesson": """clean,corrupted,positive,negative
la casa,me gusta,the,i|like
me gusta la casa,la casa me gusta,i,the""",
}
METRICS = ["logit_difference", "probability_difference"]


@pytest.fixture(scope="module", params=TABLES)
def task(request):
    model = load(request.param)
    return model, analysis.build_prompt_set(model, table=TABLES[request.param])["pairs"]


def measure_run(model, pair, metric, text_key="clean", **fields):
    run = model.run(pair[text_key], **fields)
    ids = run.token_ids[run.output_stack]
    position = ids.index(model.vocabulary.mask_id) if model.config.family == "encoder" else -1
    row = run["logits" if metric == "logit_difference" else "probs"][position]
    aggregate = statistics.fmean if metric == "logit_difference" else sum
    positive, negative = ([float(row[item]) for item in pair[side]] or [0] for side in ("positive", "negative"))
    return aggregate(positive) - aggregate(negative)


def assert_distribution(distribution, expected_values):
    numbers = [value for value in expected_values if value is not None]
    assert distribution["values"] == pytest.approx(expected_values, abs=2e-4)
    assert distribution["mean"] == pytest.approx(statistics.fmean(numbers), abs=2e-4)
    assert distribution["std"] == (pytest.approx(statistics.stdev(numbers), abs=2e-4) if numbers[1:] else None)


def test_attribution_sums_to_each_pairs_logit_difference(task):
    model, pairs = task
    result = analysis.complete(analysis.attribute_set(model, pairs))
    expected_totals = [measure_run(model, pair, "logit_difference") for pair in pairs]
    assert_distribution(result["baseline"], expected_totals)
    totals = [sum(values) for values in zip(*(part["values"] for part in result["parts"]), strict=True)]
    assert totals == pytest.approx(expected_totals, abs=1e-3)


@pytest.mark.parametrize(("metric", "mode"), [(METRICS[0], "mean"), (METRICS[1], "zero")])
def test_sweep_equals_runs_with_each_ablation(task, metric, mode):
    model, pairs = task
    result = analysis.complete(analysis.sweep_set_heads(model, pairs, metric, mode))
    baselines = [measure_run(model, pair, metric) for pair in pairs]
    for part in result["parts"][::3]:
        ablations = [{"station": part["name"], "head": part["head"], "mode": mode}]
        ablated = [measure_run(model, pair, metric, ablations=ablations) for pair in pairs]
        assert_distribution(part, [before - after for before, after in zip(baselines, ablated, strict=True)])


@pytest.mark.parametrize(("part_name", "metric"), [("stream", METRICS[0]), ("write", METRICS[1]), ("head", METRICS[1])])
def test_patching_equals_runs_with_each_patch_aligned_at_last_token(task, part_name, metric):
    model, pairs = task
    result = analysis.complete(analysis.sweep_set_patches(model, pairs, metric, part_name))
    assert_distribution(result["source"], [measure_run(model, pair, metric, "corrupted") for pair in pairs])

    def measure_change(pair, part):
        patch = {"source": {"text": pair["corrupted"]}, "name": f"{part['name']}.z", "head": part.get("head")}
        if part_name != "head":
            stack = part["name"].split(".")[0]
            position = part["position"] + len(model.run(pair["clean"]).tokens[stack]) - len(result["tokens"][stack])
            if position < 0:
                return None
            patch |= {"name": f"{part['name']}.{part_name}", "position": position}
        return measure_run(model, pair, metric, patches=[patch]) - measure_run(model, pair, metric)

    largest_part = max(result["parts"], key=lambda part: abs(part["mean"]))
    for part in [largest_part, *result["parts"][::9]]:
        assert_distribution(part, [measure_change(pair, part) for pair in pairs])
    assert len(result.to_rows()) == len(result["parts"])
    assert "mean source" in str(result)


def test_interventions_apply_to_every_pair_except_patches():
    model = load("tiny-gpt")
    pairs = analysis.build_prompt_set(model, "capitals", pair_count=3)["pairs"]
    ablations = [{"station": "decoder.0.ffn"}]
    patches = [{"source": {"text": "A dog"}, "name": "decoder.1.ffn.stream"}]
    experiment = Experiment(model=model.id, text="A cat", continuation=[5], ablations=ablations, patches=patches)
    result = analysis.complete(analysis.attribute_set(model, pairs, experiment=experiment))
    assert_distribution(
        result["baseline"], [measure_run(model, pair, METRICS[0], ablations=ablations) for pair in pairs]
    )


def test_progress_increases_and_partial_result_equals_result_of_first_pairs():
    model = load("tiny-gpt")
    pairs = analysis.build_prompt_set(model, "capitals", pair_count=3)["pairs"]
    reports = [report for report in analysis.sweep_set_heads(model, pairs) if report]
    done_counts = [report["done"] for report in reports]
    assert done_counts == sorted(done_counts)
    assert done_counts[-1] == reports[-1]["total"] == 3
    partial_results = [report["partial"] for report in reports if "partial" in report]
    assert partial_results == [analysis.complete(analysis.sweep_set_heads(model, pairs[:count])) for count in (1, 2)]


@pytest.mark.parametrize(("limit_name", "limit"), [("MAX_SET_FLOPS", 2e9), ("MAX_SET_VALUES", 100)])
def test_large_set_is_refused_before_first_step_with_count_that_fits(monkeypatch, limit_name, limit):
    monkeypatch.setattr(analyses, limit_name, limit)
    model = load("tiny-gpt")
    pairs = analysis.build_prompt_set(model, "induction", pair_count=256)["pairs"]
    with pytest.raises(Refusal) as error:
        analysis.sweep_set_heads(model, pairs)
    assert error.value.code == "set_too_large"
    analysis.sweep_set_heads(model, pairs[: error.value.params["fits"]])
    with pytest.raises(Refusal):
        analysis.sweep_set_heads(model, pairs[: error.value.params["fits"] + 1])
