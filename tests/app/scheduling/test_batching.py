import json
import math
from concurrent.futures import wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from streamglass.app.core.sessions import create_session
from streamglass.app.scheduling import batching
from streamglass.app.scheduling.jobs import JobStream
from streamglass.app.scheduling.preemption import TaskDeferredError, reserve_batch_capacity
from streamglass.app.scheduling.scheduler import Scheduler
from streamglass.app.scheduling.tasks import JobStep
from streamglass.app.services.run_cache import RunCache
from streamglass.model import Experiment, Refusal
from streamglass.model.generation.decoding import generate
from tests.support.random_experiments import build_prompt_fields, draw_intervened_run, execute_run
from tests.support.random_models import build_random_model, build_small_config, draw_text

MODEL = build_random_model(build_small_config())


@dataclass(frozen=True)
class BatchedTask:
    execute: object
    batch_key: str = "model"


def execute_together(tasks):
    """Queue `tasks` before the only worker starts. Return their futures, and the row count of each product."""
    scheduler, row_counts, multiply = Scheduler(1), [], batching.multiply_by_weight

    def record_product(rows, weight):
        row_counts.append(len(rows))
        return multiply(rows, weight)

    with patch.multiple(batching, MIN_SHARED_WEIGHT_SIZE=0, multiply_by_weight=record_product):
        futures = [
            scheduler.submit_job_step(task) if isinstance(task, JobStep) else scheduler.submit_interactive_task(task)
            for task in tasks
        ]
        scheduler.start_workers()
        scheduler.stop_workers()
        assert not wait(futures, 60).not_done
    return futures, row_counts


def build_run_task(text, **options):
    return BatchedTask(partial(MODEL.run, text, **options))


@settings(max_examples=40)
@given(draw_intervened_run(), st.lists(draw_text(1, 8), min_size=1, max_size=3))
def test_batched_runs_equal_lone_runs_and_unchanged_rows_equal_baseline_exactly(run, other_texts):
    # If all keys are one token, another mask may give equal rows by coincidence, although it reaches them.
    assume(not run.experiment.masks or all(len(set(ids)) > 1 for ids in run.token_ids.values()))
    model, cache, session = run.model, RunCache(10**8, 10**8), create_session()
    others = [Experiment(model=model.id, **build_prompt_fields(model, f"{text} g")) for text in set(other_texts)]
    experiments = [run.experiment, *(other for other in others if other != run.experiment.baseline)]
    futures, _ = execute_together(BatchedTask(partial(cache.get_run, model, item, session)) for item in experiments)
    for experiment, future in zip(experiments, futures, strict=True):
        np.testing.assert_allclose(future.result()["probs"], execute_run(model, experiment)["probs"], atol=1e-5)

    batched_run, baseline = futures[0].result(), cache.get_run(model, run.experiment.baseline, session)
    lone_baseline = execute_run(model, run.experiment.baseline)
    for name in batched_run.tensors:
        unchanged_rows = np.all(run[name] == lone_baseline[name], axis=-1)
        assert np.array_equal(batched_run[name][unchanged_rows], baseline[name][unchanged_rows]), name


def test_texts_of_different_lengths_share_every_product_without_padding():
    _, lone_row_counts = execute_together([build_run_task("a b")])
    futures, row_counts = execute_together(map(build_run_task, ["a b", "c d e", "f"]))
    assert lone_row_counts == [2] * len(lone_row_counts)
    assert row_counts == [6] * len(lone_row_counts)
    write = futures[0].result().tensors["decoder.0.ffn.write"]
    assert write.base.nbytes == write.nbytes


def test_tasks_with_different_keys_do_not_share_products():
    _, row_counts = execute_together([build_run_task("a b"), BatchedTask(partial(MODEL.run, "c d e"), "other")])
    assert set(row_counts) == {2, 3}


def test_failing_tasks_do_not_affect_others_in_their_batch():
    overflow = {"decoder.0.ffn.act": lambda act: act * np.float32(3e38) * 9}
    crash = {"decoder.1.ffn.act": lambda act: 1 / 0}
    tasks = [build_run_task("a b", taps=overflow), build_run_task("c d e"), build_run_task("f", taps=crash)]
    futures, row_counts = execute_together(tasks)
    assert row_counts[0] == 6
    assert isinstance(futures[0].exception(), Refusal)
    assert isinstance(futures[2].exception(), ZeroDivisionError)
    np.testing.assert_allclose(futures[1].result()["probs"], MODEL.run("c d e")["probs"], atol=1e-6)


@pytest.mark.parametrize("long_task_index", [0, 1])
def test_long_task_never_shares_a_batch(long_task_index):
    def run_long_text():
        reserve_batch_capacity(math.inf)
        return MODEL.run("a b c d")

    tasks = [build_run_task("a")]
    tasks.insert(long_task_index, BatchedTask(run_long_text))
    futures, row_counts = execute_together(tasks)
    assert 5 not in row_counts
    assert isinstance(futures[long_task_index].exception(), TaskDeferredError) == (long_task_index == 1)


def test_task_that_needs_a_run_in_progress_in_its_batch_is_deferred():
    get_run = partial(RunCache(10**6, 10**6).get_run, MODEL, Experiment(model=MODEL.id, text="a"), create_session())
    futures, _ = execute_together([BatchedTask(get_run)] * 2)
    assert futures[0].result() is get_run()
    assert isinstance(futures[1].exception(), TaskDeferredError)


def test_generation_steps_share_products_and_give_the_lone_tokens():
    runs = [MODEL.run(text) for text in ("a b", "c d e", "f")]
    expected_tokens = [list(generate(run, 4)) for run in runs]
    streams = [JobStream((token for token in generate(run, 4)), ExitStack(), batch_key="model") for run in runs]
    for step in range(4):
        futures, row_counts = execute_together(map(JobStep, streams))
        assert set(row_counts) == ({3} if step else set())
        for future, tokens in zip(futures, expected_tokens, strict=True):
            assert json.loads(future.result()) == pytest.approx(tokens[step], abs=1e-6)
