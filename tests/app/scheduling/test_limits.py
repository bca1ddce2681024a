from contextlib import ExitStack, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamglass.app.core.errors import ServerBusyError
from streamglass.app.core.sessions import create_session
from streamglass.app.scheduling.limits import ConcurrencyLimiter, MemoryBudget


@pytest.mark.parametrize(("cookie", "max_slot_count"), [("1" * 32, 2), ("", 5)])
def test_limiter_caps_one_session_and_all_clients_without_cookie(cookie, max_slot_count):
    limiter = ConcurrencyLimiter(max_total=10, max_per_session=2)
    with ExitStack() as slots:
        for _ in range(max_slot_count):
            slots.enter_context(limiter.acquire_slot(create_session(cookie)))
        with pytest.raises(ServerBusyError):
            slots.enter_context(limiter.acquire_slot(create_session(cookie)))
        slots.enter_context(limiter.acquire_slot(create_session("2" * 32)))
    with limiter.acquire_slot(create_session(cookie)):
        assert limiter.total_count == 1


def reserve_bytes(budget, byte_count, session_index=0):
    return budget.reserve_bytes(byte_count, create_session(f"{session_index:032x}"))


def test_memory_budget_rejects_reservation_until_scope_exits():
    budget = MemoryBudget(100, max_small_bytes=25)
    with reserve_bytes(budget, 70), pytest.raises(ServerBusyError), reserve_bytes(budget, 70):
        pass
    with reserve_bytes(budget, 70):
        assert budget.reserved_bytes == 70


def test_memory_budget_accepts_sole_reservation_above_limit():
    budget = MemoryBudget(100, max_small_bytes=25)
    with reserve_bytes(budget, 500):
        assert budget.reserved_bytes == 500
    assert budget.reserved_bytes == 0


@given(st.lists(st.integers(1, 30) | st.integers(1, 500), max_size=20))
def test_no_reservations_of_one_session_exclude_small_reservation_of_another(byte_counts):
    budget = MemoryBudget(100, max_small_bytes=25)
    with ExitStack() as reservations:
        for byte_count in byte_counts:
            with suppress(ServerBusyError):
                reservations.enter_context(reserve_bytes(budget, byte_count))
        reservations.enter_context(reserve_bytes(budget, 25, session_index=1))


def test_small_reservations_of_many_sessions_stay_within_limit():
    budget = MemoryBudget(100, max_small_bytes=25)
    with ExitStack() as reservations:
        for session_index in range(4):
            reservations.enter_context(reserve_bytes(budget, 25, session_index))
        with pytest.raises(ServerBusyError):
            reservations.enter_context(reserve_bytes(budget, 1, session_index=4))


def test_large_reservations_are_granted_in_order_and_alternate_between_sessions():
    budget = MemoryBudget(100, max_small_bytes=25)
    requests = [(40, 0), (40, 0), (70, 1), (30, 2)]  # (byte_count, session_index)
    scopes = [ExitStack() for _ in requests]
    reservations = [
        scope.enter_context(budget.request_bytes(byte_count, create_session(f"{session_index:032x}")))
        for scope, (byte_count, session_index) in zip(scopes, requests, strict=True)
    ]
    for granted_index in (0, 2, 3, 1):
        assert reservations[granted_index].is_granted
        assert budget.reserved_bytes == requests[granted_index][0]
        with reserve_bytes(budget, 25, session_index=3):
            scopes[granted_index].close()
    assert budget.reserved_bytes == 0
