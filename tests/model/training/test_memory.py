"""A training stays within the memory that the server accounts for."""

import tracemalloc

import numpy as np
import pytest

from streamglass.app.services.container import MIN_WORKER_BYTES
from streamglass.model.training.corpus import MAX_CORPUS_BYTES, build_corpus
from streamglass.model.training.options import TrainingOptions
from streamglass.model.training.trainer import Trainer


@pytest.mark.parametrize(
    ("code_points", "character_count"),
    [((33, 127), MAX_CORPUS_BYTES), ((0x4E00, 0x6000), 50_000)],
    ids=["most distinct n-grams", "largest alphabet"],
)
def test_training_retains_at_most_its_estimate_and_each_step_fits_in_one_worker(code_points, character_count):
    text = np.random.default_rng(0).integers(*code_points, character_count, np.uint32).tobytes().decode("utf-32-le")
    tracemalloc.start()
    try:
        trainer = Trainer(build_corpus(text), TrainingOptions(size="large", context=256, steps=2))
        retained_bytes = []
        for report in trainer.train_model():
            retained_bytes.append(tracemalloc.get_traced_memory()[0])
            if report and "sample" in report and report["step"]:
                break
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert max(retained_bytes) <= trainer.estimate_retained_bytes() <= 60e6
    assert peak_bytes <= MIN_WORKER_BYTES
