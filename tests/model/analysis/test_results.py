import copy
import csv
import io
import json
import os
import pickle
import pty
import subprocess
import sys
import termios
import weakref
from dataclasses import replace
from functools import cache

import numpy as np
import orjson
import pytest

from streamglass.model import Edit, OtherText, analysis, load
from streamglass.model.analysis import direct_logit_attribution
from tests.support.random_models import LABELS, build_random_model, build_small_config
from tests.support.speech import save_random_whisper

TEXT, SOURCE = "The cat sleeps on the", OtherText(text="The dog sleeps on the")
EDIT = Edit(prompt="The Eiffel Tower is in", subject="Eiffel Tower", answer="Rome")
MODEL = load("tiny-gpt")
RUN = MODEL.run(TEXT)
QUESTION = analysis.Question.of(RUN, " sofa", " bed")
PAIRS = [analysis.Pair(clean=TEXT, corrupted=SOURCE.text, positive=[QUESTION.token], negative=[QUESTION.versus])]
EDGE = {"source": {"name": "decoder.embed"}, "target": {"name": "decoder.0.ffn"}}
CLASSIFIER = build_random_model(build_small_config("encoder", task="token_classification", labels=LABELS))
BERT_VOCABULARY = load("tiny-bert").vocabulary
SPAN_CONFIG = build_small_config("encoder", task="question_answering", vocabulary=BERT_VOCABULARY.count_tokens())
SPAN_MODEL = replace(build_random_model(SPAN_CONFIG), vocabulary=BERT_VOCABULARY)
# By function name: the call's arguments, and the table's row count. The model has 3 blocks of 4 heads.
CASES = {
    "attribute": ((RUN, QUESTION), 20),
    "attribute_set": ((MODEL, PAIRS), 20),
    "attribute_sources": ((RUN, QUESTION, "decoder.1.self_attn", 3), 5),
    "build_prompt_set": ((MODEL, "capitals"), 16),
    "compare": ((RUN, SOURCE), 7 * 5),
    "compute_saliency": ((RUN, QUESTION), 5),
    "evaluate_circuit": ((MODEL, PAIRS, [EDGE]), 1),
    "explain": ((RUN, "logits", [4, 3]), 2),
    "find_answer": ((SPAN_MODEL.run("cat [SEP] the dog"),), 6),
    "find_circuit": ((MODEL, PAIRS, "logit_difference", 20, 1), 20),
    "find_heads": ((RUN,), 12),
    "find_top_passages": ((MODEL, "decoder.0.ffn", 7), 8),
    "lens_grid": ((RUN,), 7 * 5),
    "lens_track": ((RUN, QUESTION), 7),
    "nearest_rows": ((MODEL, 300, 4), 5),
    "patch_edge": ((MODEL, PAIRS, EDGE), 1),
    "predict_labels": ((CLASSIFIER.run("a b c"),), 3),
    "strongest_neurons": ((RUN, "decoder.1.ffn", 4), 8),
    "sweep_heads": ((RUN, QUESTION), 12),
    "sweep_patches": ((RUN, QUESTION, SOURCE), 7 * 5),
    "sweep_set_heads": ((MODEL, PAIRS), 12),
    "sweep_set_patches": ((MODEL, PAIRS), 7 * 5),
    "try_edit": ((RUN, EDIT, ["The Louvre is in"]), 2),
}
SLOW_JOB_SCRIPT = """
import time
from streamglass.model.analysis import complete, jobs
jobs.PROGRESS_DELAY_SECONDS = 0.01
def run_job():
    for step in (1, 2):
        time.sleep(0.11)
        yield None
        time.sleep(0.11)
        yield {"done": step, "total": 4}
    return "result"
print(complete(run_job()))
"""


@cache
def compute_result(name):
    value = getattr(analysis, name)(*CASES[name][0])
    return value if isinstance(value, dict) else analysis.complete(value)


def test_cases_cover_every_analysis():
    other_names = {"Pair", "Question", "Refinement", "Template", "complete"}
    assert {*CASES, "align_transcript", *other_names} == set(analysis.__all__)


def test_transcript_converts_to_a_table_and_prints_a_summary(tmp_path):
    run = load(save_random_whisper(tmp_path, max_target_positions=16)).run(media="train")
    result = analysis.complete(analysis.align_transcript(run))
    rows = result.to_rows()
    assert rows and list(result.to_dataframe()["word"]) == [word["text"] for word in result["words"]]
    assert json.loads(json.dumps(rows)) == pickle.loads(pickle.dumps(result)).to_rows()
    assert ".to_dataframe()" in str(result)


@pytest.mark.parametrize("name", CASES)
def test_result_converts_to_a_table_and_prints_a_summary(name):
    result = compute_result(name)
    rows, frame = result.to_rows(), result.to_dataframe()
    assert len(rows) == len(frame) == CASES[name][1]
    assert all(list(row) == list(frame.columns) for row in rows)
    assert json.loads(json.dumps(rows)) == rows
    assert ".to_dataframe()" in str(result)
    assert len(str(result).splitlines()) < 25
    assert f"<th>{frame.columns[0]}</th>" in result._repr_html_()


@pytest.mark.parametrize("name", CASES)
def test_result_serializes_and_copies_as_a_dict(name):
    result = compute_result(name)

    def serialize_value(value):
        return json.dumps(value, default=lambda array: array.tolist())

    assert serialize_value(result) == serialize_value(dict(result))
    for duplicate in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert serialize_value(duplicate) == serialize_value(result)
        assert duplicate.to_rows() == result.to_rows()


def test_result_equals_the_plain_dict():
    result, expected = compute_result("attribute"), direct_logit_attribution.attribute(RUN, QUESTION)
    assert type(expected) is dict
    assert result == expected
    assert orjson.dumps(result) == orjson.dumps(expected)
    assert pickle.loads(pickle.dumps(analysis.attribute)) is analysis.attribute


def test_modified_result_still_prints():
    result = copy.copy(compute_result("attribute"))
    del result["parts"]
    assert "total" in repr(result)


def test_result_does_not_retain_its_run():
    run = MODEL.run(TEXT)
    reference, result = weakref.ref(run), analysis.lens_track(run, QUESTION)
    del run
    assert reference() is None
    assert result.to_rows()[-1]["rank"] == 0


def test_sweep_row_matches_a_run_with_that_ablation():
    frame = compute_result("sweep_heads").to_dataframe().set_index(["station", "head"])
    ablated_metric = QUESTION.total(MODEL.run(TEXT, ablations=[{"station": "decoder.1.self_attn", "head": 3}]))
    row = frame.loc["decoder.1.self_attn", 3]
    assert (row["metric"], row["effect"]) == pytest.approx(
        (ablated_metric, QUESTION.total(RUN) - ablated_metric), abs=1e-4
    )


@pytest.mark.parametrize(
    ("part", "tensor_part", "index_name"), [("stream", "stream", "position"), ("head", "z", "head")]
)
def test_patching_row_matches_a_run_with_that_patch(part, tensor_part, index_name):
    frame = analysis.complete(analysis.sweep_patches(RUN, QUESTION, SOURCE, part=part)).to_dataframe()
    patch = {"source": SOURCE, "name": f"decoder.1.self_attn.{tensor_part}", index_name: 1}
    expected_change = QUESTION.total(MODEL.run(TEXT, patches=[patch])) - QUESTION.total(RUN)
    row = frame.set_index(["station", index_name]).loc["decoder.1.self_attn", 1]
    assert row["change"] == pytest.approx(expected_change, abs=1e-4)
    assert row.get("token") == (" cat" if part == "stream" else None)


def test_refined_sweep_marks_its_estimates(monkeypatch):
    monkeypatch.setattr("streamglass.model.analysis.sweeps.MIN_ESTIMATED_FLOPS", 0)
    refinement = analysis.Refinement(skip={"decoder.1.self_attn": [0, 2]})
    sweep = analysis.complete(analysis.sweep_heads(RUN, QUESTION, refinement=refinement))
    assert {row["is_estimate"] for row in sweep.to_rows()} == {False, True}
    for row in sweep.to_rows():
        assert row["metric"] == sweep["estimates" if row["is_estimate"] else "heads"][row["station"]][row["head"]]


def test_attribution_table_keeps_heads_as_integers():
    frame = compute_result("attribute").to_dataframe()
    assert frame["value"].sum() == pytest.approx(QUESTION.total(RUN), abs=1e-4)
    assert {row["head"] for row in csv.DictReader(io.StringIO(frame.to_csv()))} == {"", "0", "1", "2", "3"}


def test_cross_attention_rows_use_the_source_tokens():
    run = load("lesson").run("la casa roja", target="the")
    rows = analysis.attribute_sources(run, analysis.Question(1, 5), "decoder.0.cross_attn", 0).to_rows()
    assert [row["token"] for row in rows] == [token["text"] for token in run.tokens["encoder"]]
    np.testing.assert_allclose([row["weight"] for row in rows], run["decoder.0.cross_attn.pattern"][0, 1])
    scores = analysis.complete(analysis.find_heads(run)).to_dataframe().set_index("station")
    assert scores.loc["decoder.0.cross_attn", "induction"].isna().all()
    assert scores["first"].notna().all()


def test_missing_pandas_error_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match="pip install pandas"):
        compute_result("attribute").to_dataframe()


@pytest.mark.parametrize("is_stdout_piped", [False, True])
def test_progress_bar_appears_only_if_no_output_is_piped(is_stdout_piped):
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    stdout = subprocess.PIPE if is_stdout_piped else terminal
    process = subprocess.run([sys.executable, "-c", SLOW_JOB_SCRIPT], stdout=stdout, stderr=terminal, check=True)
    os.write(terminal, b".")  # so that the read cannot block
    terminal_output = os.read(controller, 10_000)
    os.close(terminal)
    os.close(controller)
    if is_stdout_piped:
        assert (process.stdout, terminal_output) == (b"result\n", b".")
    else:
        assert b" 25%|" in terminal_output
        assert b" 50%|" in terminal_output


def test_summary_keeps_the_spaces_of_labels():
    config = build_small_config("encoder", task="token_classification", labels=("tabby cat", "tiger cat"))
    run = build_random_model(config).run("a b c")
    for result in (analysis.complete(analysis.lens_grid(run)), analysis.strongest_neurons(run, "encoder.0.ffn", 0)):
        assert " cat" in repr(result) and "·cat" not in repr(result)
