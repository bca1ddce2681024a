"""The trainings in progress, and the limits on their number and on their disk usage."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from streamglass.model.errors import LimitExceededError, Refusal
from streamglass.model.training.options import TrainingOptions
from streamglass.model.training.storage import estimate_saved_bytes
from streamglass.model.training.trainer import Trainer

from ..core.errors import build_busy_error
from ..core.sessions import Session
from ..core.settings import BYTES_PER_GB
from ..scheduling.background import BackgroundJobRegistry
from ..scheduling.limits import MemoryBudget
from .reservations import Reservation
from .trained_models import MAX_TITLE_CHARACTERS, TrainedModelStore

MAX_CONCURRENT_TRAININGS = 4  # they share the CPU
SESSION_QUOTA_FRACTION = 0.1  # a session whose models exceed this cannot train another, unless it is the operator


class ActiveTraining(NamedTuple):
    trainer: Trainer
    title: str
    owner: Session
    reservation: Reservation


class BackgroundTraining(NamedTuple):
    options: TrainingOptions
    idempotency_key: str | None


class TrainingManager:
    def __init__(self, store: TrainedModelStore, memory_budget: MemoryBudget, quota_bytes: int) -> None:
        self.background_jobs = BackgroundJobRegistry[BackgroundTraining]()  # by model id
        self.start_lock = threading.Lock()  # held from the lookup of an idempotency key until its job is registered
        self._store, self._memory_budget, self._quota_bytes = store, memory_budget, quota_bytes
        self._trainings: dict[str, ActiveTraining] = {}  # by model id
        self._lock = threading.Lock()  # held while a model is saved, so the event loop must not wait for it

    def check_capacity(self, session: Session) -> None:
        """Raise `ServerBusyError` at the server's limit, or if `session` is not the operator and is training."""
        trainings = list(self._trainings.values())
        is_training = any(training.owner.cookie == session.cookie for training in trainings)
        if len(trainings) >= MAX_CONCURRENT_TRAININGS or (is_training and not session.is_operator):
            raise build_busy_error()

    @contextmanager
    def register_training(self, trainer: Trainer, title: str, session: Session) -> Iterator[str]:
        """Reserve memory, a slot and disk space, and yield the new model's id. On exit, save the best model so far."""
        with self._memory_budget.reserve_bytes(trainer.estimate_retained_bytes(), session):
            model_id = self._add_training(trainer, title, session)
            try:
                yield model_id
            finally:
                self._finish_training(model_id)

    def _add_training(self, trainer: Trainer, title: str, session: Session) -> str:
        model_id, required_bytes = self._store.generate_model_id(), estimate_saved_bytes(trainer)
        with self._lock:
            self.check_capacity(session)
            with self._store.lock_for_writing():
                self._store.remove_stale_staging_directories()
                self._store.remove_abandoned_reservations()
                self._check_quota(required_bytes, session)
                reservation = self._store.get_reservation(model_id)
                reservation.acquire_space(required_bytes)
            self._trainings[model_id] = ActiveTraining(trainer, title, session, reservation)
        return model_id

    def stop_training(self, model_id: str) -> bool:
        """Request an early stop, from any server with this store. Return False if `model_id` is not being trained."""
        if training := self._trainings.get(model_id):
            training.trainer.request_stop()
        elif is_remote := self._store.is_reserved(model_id):
            with self._store.lock_for_writing():
                self._store.get_reservation(model_id).request_stop()
        return training is not None or is_remote

    def poll_stop_request(self, model_id: str) -> None:
        """Apply a stop that another server has received."""
        if (training := self._trainings.get(model_id)) and training.reservation.is_stop_requested:
            training.trainer.request_stop()

    def stop_all_trainings(self) -> None:
        for training in list(self._trainings.values()):
            training.trainer.request_stop()

    def finish_all_trainings(self) -> None:
        """Save every best model before the process exits, and wait for any save that is in progress."""
        with self._lock:
            model_ids = list(self._trainings)
        for model_id in model_ids:
            with suppress(Refusal):  # the store has logged it, and no client is left to receive it
                self._finish_training(model_id)

    def _finish_training(self, model_id: str) -> None:
        """Release the slot, and save the model unless the training ended before its first evaluation."""
        with self._lock:
            if not (training := self._trainings.pop(model_id, None)):
                return
            try:
                with self._store.lock_for_writing():  # so that no other training takes the released space
                    training.reservation.release_space()
                    if training.trainer.outcome is not None:
                        title = self._make_title_unique(training.title, training.owner)
                        self._store.save_model(model_id, training.trainer, title, training.owner)
            finally:
                training.reservation.release_space()

    def _make_title_unique(self, title: str, owner: Session) -> str:
        """Append a number if `owner` already has a model with `title`."""
        used_titles = [self._store.read_notes(model_id).get("title") for model_id in self._store.list_owned_ids(owner)]
        suffixes = itertools.chain([""], (f" ({number})" for number in itertools.count(2)))
        candidates = (title[: MAX_TITLE_CHARACTERS - len(suffix)] + suffix for suffix in suffixes)
        return next(candidate for candidate in candidates if candidate not in used_titles)

    def _check_quota(self, required_bytes: int, session: Session) -> None:
        """The stored bytes include the reservations of every server."""
        if self._store.count_stored_bytes() + required_bytes > self._quota_bytes:
            raise LimitExceededError(
                "quota_full",
                "The disk quota for trained models ({quota} GB) is exhausted. "
                "Delete a model, or start the server with a larger --quota.",
                quota=self._quota_bytes / BYTES_PER_GB,
            )
        if session.is_operator:
            return
        session_quota_bytes = SESSION_QUOTA_FRACTION * self._quota_bytes
        if sum(map(self._store.count_stored_bytes, self._store.list_owned_ids(session))) > session_quota_bytes:
            raise LimitExceededError(
                "share_full",
                "Your trained models exceed the disk quota per session ({share} MB). Delete one to train another.",
                share=round(session_quota_bytes / 1e6, 1),
            )
