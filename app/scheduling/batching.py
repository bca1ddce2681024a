"""Batching: tasks on one model advance in lockstep, so that one pass over its weights serves them all.

Each task is a greenlet that pauses at every product with a large weight matrix. The rows of the tasks that wait for
the same matrix are stacked and multiplied once. All else stays per task, so texts need no padding, masks, interventions
and reused prefixes may differ, and an error ends only its own task.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from contextvars import copy_context
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from greenlet import getcurrent, greenlet

from streamglass.model.kernels.arrays import Array
from streamglass.model.kernels.blas import multiply_by_weight, product_handler

from .preemption import TaskDeferredError, batch_reservation_handler

MAX_MEMBER_COUNT = 16
MIN_SHARED_WEIGHT_SIZE = 200_000  # elements. A smaller matrix takes less time to read than rows take to stack
ADMISSION_PRODUCT_COUNT = 8  # a task can join during this many first products, which it then repeats to catch up

type Member = Callable[[], None]  # it must not raise


class PendingProduct(NamedTuple):
    member: greenlet
    rows: Array
    weight: Array


class LockstepBatch:
    """`take_member` returns a queued task that may join the batch, or None. It must not wait for one."""

    def __init__(self, take_member: Callable[[], Member | None]) -> None:
        self.member_count = 0  # of the tasks that have not ended
        self._take_member = take_member
        self._reserved_fraction = 0.0
        self._coordinator = getcurrent()
        self._pending: dict[Hashable, list[PendingProduct]] = defaultdict(list)  # by weight
        self._visited_weights: set[Hashable] = set()

    def execute(self, first_member: Member) -> None:
        """Return when `first_member` and every task that joined it have ended."""
        self._start_member(first_member)
        while self._pending:
            while self._is_open() and (member := self._take_member()):
                self._start_member(member)
            self._compute_next_product()

    @property
    def is_exclusive(self) -> bool:
        """Whether one task has reserved more than the whole batch."""
        return self._reserved_fraction > 1

    def _is_open(self) -> bool:
        """A task that does not fit is queued again, so there must be capacity for one more of the average size."""
        expected_fraction = self._reserved_fraction * (self.member_count + 1) / self.member_count
        has_capacity = self.member_count < MAX_MEMBER_COUNT and expected_fraction <= 1
        return has_capacity and len(self._visited_weights) < ADMISSION_PRODUCT_COUNT

    def _start_member(self, member: Member) -> None:
        def run_member() -> None:
            self.member_count += 1
            member()
            self.member_count -= 1

        member_greenlet = greenlet(run_member)
        member_greenlet.gr_context = context = copy_context()
        context.run(product_handler.set, self._wait_for_product)
        context.run(batch_reservation_handler.set, self._reserve_capacity)
        member_greenlet.switch()

    def _reserve_capacity(self, fraction: float) -> None:
        if self.member_count > 1 and self._reserved_fraction + fraction > 1:
            raise TaskDeferredError
        self._reserved_fraction += fraction

    def _wait_for_product(self, rows: Array, weight: Array) -> Array:
        if weight.size < MIN_SHARED_WEIGHT_SIZE or (self.member_count == 1 and not self._is_open()):
            return multiply_by_weight(rows, weight)
        key = weight.ctypes.data, weight.shape, weight.strides  # each use of a tied matrix is a new view
        self._pending[key].append(PendingProduct(getcurrent(), rows, weight))
        return self._coordinator.switch()

    def _compute_next_product(self) -> None:
        """Tasks that lag behind others go first, so that they catch up. Then the largest group does."""
        key = max(self._pending, key=lambda key: (key in self._visited_weights, len(self._pending[key])))
        self._visited_weights.add(key)
        group = self._pending.pop(key)
        try:
            products = _multiply_together(group)
        except MemoryError as error:
            for item in group:
                item.member.throw(MemoryError(*error.args))
        else:
            for item in group:
                item.member.switch(products.pop(0))


def _multiply_together(group: list[PendingProduct]) -> list[Array]:
    """Each product is an array of its own, because a run that recorded a view would retain the whole batch."""
    weight = group[0].weight
    with np.errstate(over="ignore", invalid="ignore"):  # each task checks its own results
        if len(group) == 1:
            return [multiply_by_weight(group[0].rows, weight)]
        product = multiply_by_weight(np.concatenate([item.rows for item in group]), weight)
    stops = accumulate(len(item.rows) for item in group)
    return [product[start:stop].copy(order="K") for start, stop in pairwise([0, *stops])]
