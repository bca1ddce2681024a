from contextlib import ExitStack

import pytest

from streamglass.app.core.errors import ServerBusyError
from streamglass.app.core.sessions import Session
from streamglass.app.scheduling.limits import MemoryBudget
from streamglass.app.services.trained_models import TrainedModelStore
from streamglass.app.services.trainings import TrainingManager
from streamglass.model.training.corpus import build_corpus
from streamglass.model.training.options import TrainingOptions
from streamglass.model.training.trainer import Trainer
from tests.app.helpers import TRAINING_TEXT


def test_manager_allows_one_training_per_session_and_saves_all_on_shutdown(tmp_path):
    store = TrainedModelStore(tmp_path)
    manager = TrainingManager(store, MemoryBudget(10**9, 10**8), quota_bytes=10**9)
    trainers = [Trainer(build_corpus(TRAINING_TEXT), TrainingOptions(size="small")) for _ in range(3)]
    session, other_session = Session("1" * 32), Session("2" * 32)
    with ExitStack() as registrations:
        model_id = registrations.enter_context(manager.register_training(trainers[0], "first", session))
        with pytest.raises(ServerBusyError):
            registrations.enter_context(manager.register_training(trainers[1], "second", session))
        registrations.enter_context(manager.register_training(trainers[1], "second", other_session))
        next(line for line in trainers[0].train_model() if line and "sample" in line)

        manager.finish_all_trainings()
        assert (store.list_owned_ids(session), store.read_notes(model_id)["title"]) == ([model_id], "first")
        assert store.list_owned_ids(other_session) == []  # its training had no evaluation yet
    with manager.register_training(trainers[2], "third", session) as next_model_id:
        assert next_model_id


def test_training_reserves_job_memory_until_it_ends(tmp_path):
    trainer = Trainer(build_corpus(TRAINING_TEXT), TrainingOptions(size="small"))
    byte_count = trainer.estimate_retained_bytes()
    store, budget = TrainedModelStore(tmp_path), MemoryBudget(2 * byte_count, max_small_bytes=byte_count)
    manager = TrainingManager(store, budget, quota_bytes=10**9)
    with ExitStack() as registrations:
        for digit in "12":
            registrations.enter_context(manager.register_training(trainer, "Title", Session(digit * 32)))
        with pytest.raises(ServerBusyError):
            registrations.enter_context(manager.register_training(trainer, "Title", Session("3" * 32)))
        assert budget.reserved_bytes == 2 * byte_count
    assert (budget.reserved_bytes, store.count_stored_bytes()) == (0, 0)
