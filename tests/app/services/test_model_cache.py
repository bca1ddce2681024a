"""The order in which leases are granted, and the bytes that they reserve."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamglass.app.core.errors import ServerBusyError
from streamglass.app.services import model_cache
from streamglass.app.services.model_cache import ModelCache, ModelSource
from streamglass.model import Refusal

MODEL_BYTES = {"a": 40, "b": 40, "c": 40, "large": 90, "tiny": 1, "broken": 40}


class CacheDriver:
    """A cache of 100 bytes with stub models, and a record of its loads and evictions."""

    def __init__(self):
        self.loaded_ids, self.evicted_ids, self.scopes = [], [], {}
        self.cache = ModelCache(100, on_evict=lambda model: self.evicted_ids.append(model.id))

    def acquire_lease(self, model_id, revision="1", **options):
        def load_model():
            self.loaded_ids.append(model_id)
            yield 1
            if model_id == "broken":
                raise Refusal("broken_file", "Broken.")
            return SimpleNamespace(id=model_id)

        scope, source = ExitStack(), ModelSource(model_id, revision, 1, MODEL_BYTES[model_id], load_model)
        lease = scope.enter_context(self.cache.acquire_lease(source, **options))
        self.scopes[lease] = scope
        return lease

    def load_model(self, model_id):
        lease = self.acquire_lease(model_id)
        assert lease.advance_load()
        return lease

    def release_lease(self, lease):
        self.scopes.pop(lease).close()


@pytest.fixture
def driver():
    return CacheDriver()


def test_least_recently_used_idle_model_is_evicted_and_smaller_one_that_fits_is_kept(driver):
    for model_id in ("tiny", "a", "b", "a", "c"):
        driver.release_lease(driver.load_model(model_id))
    assert driver.evicted_ids == ["b"]


def test_load_waits_until_last_lease_of_its_victim_is_released(driver):
    first, second, large = driver.load_model("a"), driver.load_model("a"), driver.acquire_lease("large")
    driver.release_lease(first)
    assert (large.advance_load(), large.is_waiting, driver.evicted_ids) == (False, True, [])
    driver.release_lease(second)
    assert (large.advance_load(), large.is_waiting, driver.evicted_ids) == (True, False, ["a"])


def test_later_leases_pass_waiting_load_only_if_they_do_not_delay_it(driver):
    first, large = driver.load_model("a"), driver.acquire_lease("large")
    later_leases = [driver.acquire_lease(model_id) for model_id in ("a", "b", "large", "tiny")]
    assert [lease.advance_load() for lease in later_leases] == [False, False, False, True]
    driver.release_lease(first)
    assert large.advance_load()
    assert [lease.advance_load() for lease in later_leases] == [False, False, True, True]
    assert driver.loaded_ids == ["a", "tiny", "large"]


def test_abandoned_wait_unblocks_later_leases(driver):
    _, large, later = driver.load_model("a"), driver.acquire_lease("large"), driver.acquire_lease("a")
    driver.release_lease(large)
    assert later.model


@pytest.mark.parametrize(("can_wait", "max_wait_seconds"), [(False, 60), (True, 0)])
def test_lease_that_cannot_wait_longer_raises_busy_error(driver, monkeypatch, can_wait, max_wait_seconds):
    monkeypatch.setattr(model_cache, "MAX_WAIT_SECONDS", max_wait_seconds)
    driver.load_model("a")
    with pytest.raises(ServerBusyError):
        driver.acquire_lease("large", can_wait=can_wait).advance_load()


def test_failed_load_is_shared_and_then_discarded(driver):
    for lease in [driver.acquire_lease("broken"), driver.acquire_lease("broken")]:
        with pytest.raises(Refusal, match="Broken"):
            lease.advance_load()
        driver.release_lease(lease)
    assert (driver.loaded_ids, driver.cache.reserved_bytes) == (["broken"], 0)


def test_stale_revision_counts_until_its_last_lease_is_released(driver):
    lease = driver.load_model("a")
    driver.cache.evict_stale_revisions("a", "2")
    assert driver.acquire_lease("a", revision="2").advance_load()
    assert (lease.model.id, driver.cache.reserved_bytes) == ("a", 80)
    driver.release_lease(lease)
    assert (driver.evicted_ids, driver.cache.reserved_bytes) == (["a"], 40)


@given(st.lists(st.sampled_from(["a", "b", "c", "large", "tiny"]) | st.integers(0, 9), max_size=40))
def test_resident_models_never_exceed_limit_and_every_lease_is_granted(actions):
    """A string acquires a lease on that model, and an integer releases a lease."""
    driver = CacheDriver()
    for action in actions:
        if isinstance(action, str):
            driver.acquire_lease(action)
        elif leases := list(driver.scopes):
            driver.release_lease(leases[action % len(leases)])
        assert all(lease.advance_load() for lease in driver.scopes if lease.slot)
        assert sum(map(MODEL_BYTES.get, driver.loaded_ids)) - sum(map(MODEL_BYTES.get, driver.evicted_ids)) <= 100
    while driver.scopes:
        driver.release_lease(next(lease for lease in driver.scopes if lease.advance_load()))
