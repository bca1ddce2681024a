"""Limits on concurrent requests and on job memory. Both are acquired and released by a `with` statement."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..core.errors import build_busy_error
from ..core.sessions import Session

MAX_WAIT_SECONDS = 60  # for job memory, after which the request gets status 503


class ConcurrencyLimiter:
    """A session may hold `max_per_session` of `max_total` slots. All clients without a cookie share half of the slots.

    It is not thread-safe: only the event loop uses it.
    """

    def __init__(self, max_total: int, max_per_session: int) -> None:
        self.max_total, self.max_per_session = max_total, max_per_session
        self._slot_counts: Counter[str | None] = Counter()
        self.total_count = 0

    @contextmanager
    def acquire_slot(self, session: Session) -> Iterator[int]:
        """Yield the number of other slots that `session` holds. Raise `ServerBusyError` if none is available."""
        key, max_count = (None, self.max_total // 2) if session.is_new else (session.cookie, self.max_per_session)
        held_count = self._slot_counts[key]
        if self.total_count >= self.max_total or held_count >= max_count:
            raise build_busy_error()
        self._slot_counts[key] += 1
        self.total_count += 1
        try:
            yield 0 if session.is_new else held_count
        finally:
            self.total_count -= 1
            self._slot_counts[key] -= 1
            if not self._slot_counts[key]:
                del self._slot_counts[key]


@dataclass(eq=False)
class MemoryReservation:
    byte_count: int
    cookie: str
    priority: int = 0  # the number of its session's earlier reservations; the lowest is granted first
    granted_bytes: Counter[str | None] | None = None  # its part of the budget, or None while it waits
    start_time: float = field(default_factory=time.monotonic)

    @property
    def is_granted(self) -> bool:
        return self.granted_bytes is not None

    def poll_grant(self) -> bool:
        """Return `is_granted`. Raise `ServerBusyError` after a wait of `MAX_WAIT_SECONDS`."""
        if not self.is_granted and time.monotonic() - self.start_time >= MAX_WAIT_SECONDS:
            raise build_busy_error()
        return self.is_granted


class MemoryBudget:
    """The bytes that jobs may retain between their steps.

    A session's reservations are *small* while they total at most `max_small_bytes`. All other reservations share half
    of `max_bytes`, so they cannot exclude the small ones. A sole large reservation may exceed that half.
    Large reservations are granted in order of priority, then of arrival. A small one is granted as soon as it fits.
    """

    def __init__(self, max_bytes: int, max_small_bytes: int) -> None:
        self.max_bytes, self._max_small_bytes = max_bytes, max_small_bytes
        self._reserved: Counter[str | None] = Counter()  # the small reservations by cookie, and all others under None
        self._reservations: list[MemoryReservation] = []  # granted or waiting, in order of arrival
        self._lock = threading.Lock()

    @property
    def reserved_bytes(self) -> int:
        with self._lock:
            return self._reserved.total()

    @contextmanager
    def reserve_bytes(self, byte_count: int, session: Session) -> Iterator[None]:
        """Raise `ServerBusyError` if `byte_count` cannot be granted now."""
        with self.request_bytes(byte_count, session) as reservation:
            if not reservation.is_granted:
                raise build_busy_error()
            yield

    @contextmanager
    def request_bytes(self, byte_count: int, session: Session) -> Iterator[MemoryReservation]:
        """Yield a reservation at once. If it does not fit, it is granted when others have been released."""
        with self._lock:
            priority = sum(other.cookie == session.cookie for other in self._reservations)
            reservation = MemoryReservation(byte_count, session.cookie, priority)
            self._reservations.append(reservation)
            self._grant_reservations()
        try:
            yield reservation
        finally:
            with self._lock:
                self._reservations.remove(reservation)
                self._reserved -= reservation.granted_bytes or Counter()
                self._grant_reservations()

    def _grant_reservations(self) -> None:
        has_large_waiter = False
        for reservation in sorted(self._reservations, key=lambda reservation: reservation.priority):
            is_large = self._reserved[reservation.cookie] + reservation.byte_count > self._max_small_bytes
            if reservation.is_granted or (is_large and has_large_waiter):
                continue
            requested_bytes = Counter({None if is_large else reservation.cookie: reservation.byte_count})
            if not self._reserved or self._can_reserve(requested_bytes):
                self._reserved += requested_bytes
                reservation.granted_bytes = requested_bytes
            elif is_large:
                has_large_waiter = True

    def _can_reserve(self, requested_bytes: Counter[str | None]) -> bool:
        reserved = self._reserved + requested_bytes
        excess_bytes = max(0, reserved[None] - self.max_bytes // 2)
        if excess_bytes and requested_bytes[None] and self._reserved[None]:
            return False
        return reserved.total() - excess_bytes <= self.max_bytes
