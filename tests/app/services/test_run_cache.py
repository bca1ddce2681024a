import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from streamglass.app.core.sessions import create_session
from streamglass.app.services import run_cache
from streamglass.app.services.run_cache import RunCache
from streamglass.model import Experiment, Refusal, load
from streamglass.model.analysis import logit_lens
from streamglass.model.transformer.cost import estimate_run_bytes
from tests.support.random_models import FAMILIES, build_random_model, build_small_config
from tests.support.speech import save_random_whisper

MODEL = build_random_model(build_small_config())
SESSION = create_session("0" * 32)


def get_run(cache, text, session=SESSION):
    return cache.get_run(MODEL, Experiment(model="random", text=text), session)


def test_cache_stays_within_max_bytes():
    cache = RunCache(max_bytes=40_000, max_run_bytes=10**6)
    references = [weakref.ref(get_run(cache, "a " * word_count)) for word_count in range(1, 50)]
    gc.collect()
    assert 0 < sum(run.nbytes for reference in references if (run := reference())) <= 40_000
    assert references[0]() is None


def test_cache_holds_at_most_max_large_run_count(monkeypatch):
    monkeypatch.setattr(run_cache, "LARGE_RUN_BYTES", 0)
    cache = RunCache(max_bytes=10**9, max_run_bytes=10**6, max_large_run_count=3)
    references = [weakref.ref(get_run(cache, text)) for text in "abcde"]
    assert [reference() is not None for reference in references] == [False, False, True, True, True]


def test_runs_of_one_clip_share_their_encoder_and_count_it_once(tmp_path, monkeypatch):
    monkeypatch.setattr(run_cache, "MIN_SHARED_ARRAY_BYTES", 20_000)
    model = load(save_random_whisper(tmp_path))
    cache = RunCache(max_bytes=1_000_000, max_run_bytes=10**8)

    def get_reference(media, **fields):
        return weakref.ref(cache.get_run(model, Experiment(model="", media=media, **fields), SESSION))

    ablations = [[{"station": "decoder.0.self_attn", "head": head}] for head in range(4)]
    references = [get_reference("casa", ablations=items) for items in ablations]
    assert sum(reference().nbytes for reference in references) > 1_500_000
    assert len({reference().prefix_state["decoder.1.cross_attn.k"].ctypes.data for reference in references}) == 1
    other_references = [get_reference(name) for name in ("train", "name", "apples")]
    assert sum(run.nbytes for reference in references + other_references if (run := reference())) <= 1_000_000


def test_run_larger_than_cache_is_still_returned():
    assert get_run(RunCache(max_bytes=10, max_run_bytes=10**6), "a b")["probs"].shape == (2, 13)


def test_run_above_memory_limit_is_rejected_with_token_count_that_fits():
    cache = RunCache(max_bytes=10**6, max_run_bytes=20_000)
    with pytest.raises(Refusal) as error:
        get_run(cache, "a " * 60)
    assert get_run(cache, "a " * error.value.params["fits"])


def test_concurrent_identical_runs_are_executed_once(monkeypatch):
    cache, barrier, execute_runs = RunCache(10**6, 10**6), threading.Barrier(4), Mock(wraps=run_cache.execute_runs)
    monkeypatch.setattr(run_cache, "execute_runs", execute_runs)

    def request_run(_):
        barrier.wait()
        return get_run(cache, "a b c")

    with ThreadPoolExecutor(4) as thread_pool:
        assert len(set(thread_pool.map(request_run, range(4)))) == execute_runs.call_count == 1


@pytest.mark.parametrize(
    ("first_cookie", "second_cookie", "is_reused"),
    [("a" * 32, "a" * 32, True), ("a" * 32, "b" * 32, False), ("a" * 32, "", False), ("", "", True)],
)
def test_prefix_is_reused_only_within_one_session(monkeypatch, first_cookie, second_cookie, is_reused):
    cache, execute_runs = RunCache(10**6, 10**6), Mock(wraps=run_cache.execute_runs)
    monkeypatch.setattr(run_cache, "execute_runs", execute_runs)
    first_run = get_run(cache, "a b c", create_session(first_cookie))
    get_run(cache, "a b c d", create_session(second_cookie))
    assert execute_runs.call_args.kwargs["earlier_runs"] == ([first_run] if is_reused else [])


@pytest.mark.parametrize("family", FAMILIES)
def test_another_text_with_the_same_tokens_gives_the_same_probabilities(family):
    cache, model = RunCache(10**6, 10**6), build_random_model(build_small_config(family))
    first, second = (cache.get_run(model, Experiment(model="random", text=text), SESSION) for text in ("a b", "a  b "))
    assert first["probs"].tolist() == second["probs"].tolist()


def test_run_that_fits_only_without_prefix_state_is_recorded_without_it():
    run_bytes = estimate_run_bytes(MODEL.config, 8)
    assert not get_run(RunCache(10**6, run_bytes), "a " * 8).is_extendable
    assert get_run(RunCache(10**6, 2 * run_bytes), "a " * 8).is_extendable


def test_identical_requests_share_one_response(client, monkeypatch):
    compute_lens_row = Mock(wraps=logit_lens.compute_lens_row)
    monkeypatch.setattr(logit_lens, "compute_lens_row", compute_lens_row)
    experiment = {"model": "tiny-gpt", "text": "The whole class sleeps"}
    responses = [client.query_experiment("lens", experiment, position=position) for position in (1, 1, 2, 1)]
    assert [call.args[1] for call in compute_lens_row.call_args_list] == [1, 2]
    assert responses[0] == responses[1] == responses[3] != responses[2]
