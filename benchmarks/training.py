"""Training with the default options, against nanoGPT on Shakespeare and against an n-gram baseline on Catalan.

python -m benchmarks.training DIRECTORY, where DIRECTORY contains shakespeare.txt and catalan.txt.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from streamglass.model.analysis import complete
from streamglass.model.kernels.allocator import configure_allocator
from streamglass.model.training.corpus import Corpus, read_corpus
from streamglass.model.training.evaluation import EvaluationSet
from streamglass.model.training.options import TrainingOptions
from streamglass.model.training.trainer import Trainer

from . import nanogpt
from .reporting import describe_hardware, format_ratio, format_versions, print_table

TARGET_LOSS = 1.88
NANOGPT_FIRST_EVALUATION_STEP, NANOGPT_EVALUATION_INTERVAL, NANOGPT_EVALUATION_BATCH_SIZE = 1500, 100, 32
STREAMGLASS_FIRST_EVALUATION_STEP, STREAMGLASS_EVALUATION_INTERVAL = 160, 20


@dataclass(frozen=True)
class TrainingMeasurement:
    """The first evaluation with a loss of at most `TARGET_LOSS`, or the last evaluation if there is none."""

    step: int
    seconds: float
    loss: float


def build_nanogpt_validation_set(corpus: Corpus) -> EvaluationSet:
    """Split the validation text into disjoint windows, with the loss at every position, as nanoGPT computes it."""
    context_length = nanogpt.CONTEXT_LENGTH
    window_starts = np.arange(corpus.validation_start + 1, len(corpus.ids) - context_length + 1, context_length)
    windows = window_starts[:, None] + np.arange(context_length)
    return EvaluationSet(corpus, windows, np.ones(windows.shape, bool))


def measure_nanogpt_training(validation_set: EvaluationSet) -> TrainingMeasurement:
    """Train nanoGPT until `TARGET_LOSS`. The time includes only its training steps."""
    torch.manual_seed(0)
    corpus = validation_set.corpus
    token_ids, windows = torch.tensor(corpus.ids, dtype=torch.long), torch.tensor(validation_set.windows)
    model = nanogpt.NanoGPT(len(corpus.alphabet))
    seconds, start_time = 0.0, time.perf_counter()
    for step in nanogpt.train_model(model, token_ids[: corpus.validation_start]):
        if step >= NANOGPT_FIRST_EVALUATION_STEP and step % NANOGPT_EVALUATION_INTERVAL == 0:
            seconds += time.perf_counter() - start_time
            batches = windows.split(NANOGPT_EVALUATION_BATCH_SIZE)
            with torch.no_grad():
                loss = sum(float(model.compute_loss(token_ids, batch)) * len(batch) for batch in batches) / len(windows)
            if loss <= TARGET_LOSS:
                break
            start_time = time.perf_counter()
    return TrainingMeasurement(step, seconds, loss)


def measure_streamglass_training(validation_set: EvaluationSet) -> TrainingMeasurement:
    """Train Streamglass until `TARGET_LOSS`. The time includes the trainer's n-gram baseline, evaluations and previews.

    It excludes the evaluations on `validation_set`.
    """
    trainer, evaluated_step = Trainer(validation_set.corpus, TrainingOptions()), 0
    for _ in trainer.train_model():
        step = trainer.step
        is_evaluation_step = step >= STREAMGLASS_FIRST_EVALUATION_STEP and step % STREAMGLASS_EVALUATION_INTERVAL == 0
        if is_evaluation_step and step > evaluated_step:  # the job yields several times at a step that it evaluates
            evaluated_step, loss = step, complete(validation_set.measure_loss(trainer.config, trainer.averaged_weights))
            if loss <= TARGET_LOSS:
                break
    return TrainingMeasurement(evaluated_step, trainer.elapsed_seconds, loss)


def compare_with_nanogpt(corpus: Corpus) -> None:
    validation_set = build_nanogpt_validation_set(corpus)
    streamglass_measurement = measure_streamglass_training(validation_set)
    nanogpt_measurement = measure_nanogpt_training(validation_set)
    print(f"\nshakespeare.txt: time to a validation loss of {TARGET_LOSS} nats per character.\n")
    measurements = {"nanoGPT, in torch": nanogpt_measurement, "Streamglass": streamglass_measurement}
    rows = [
        (
            name,
            f"{measurement.step:,}",
            f"{measurement.seconds:.1f} s",
            f"{measurement.loss:.3f}",
            "yes" if measurement.loss <= TARGET_LOSS else "no",
            format_ratio(nanogpt_measurement.seconds, measurement.seconds),
        )
        for name, measurement in measurements.items()
    ]
    print_table(["implementation", "steps", "time", "loss", "target reached", "speedup"], rows)


def compare_with_ngram_baseline(corpus: Corpus) -> None:
    start_time, ngram_loss, crossover_seconds = time.perf_counter(), 0.0, None
    trainer = Trainer(corpus, TrainingOptions())
    for report in filter(None, trainer.train_model()):
        fields = cast(dict[str, Any], report)
        if "plan" in fields:
            ngram_loss = fields["plan"]["count_model_loss"]
        if crossover_seconds is None and fields.get("validation_loss", ngram_loss) < ngram_loss:
            crossover_seconds = time.perf_counter() - start_time
    seconds, outcome = time.perf_counter() - start_time, trainer.outcome
    assert outcome
    print(f"\ncatalan.txt: nats per character on the same {outcome['measured']:,} validation characters.\n")
    crossover_cell = "never" if crossover_seconds is None else f"{crossover_seconds:.0f} s"
    rows = [
        (f"Kneser-Ney of order {outcome['count_model_order']}", "", "", f"{outcome['count_model_loss']:.3f}", ""),
        (
            "Streamglass",
            f"{outcome['step']:,}",
            f"{seconds:.0f} s",
            f"{outcome['validation_loss']:.3f}",
            crossover_cell,
        ),
    ]
    print_table(["model", "steps", "time", "loss", "first evaluation below the n-gram loss"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.training", description=__doc__)
    parser.add_argument("corpus_directory", type=Path, metavar="DIRECTORY")
    corpus_directory = parser.parse_args().corpus_directory
    comparisons = {
        corpus_directory / "shakespeare.txt": compare_with_nanogpt,
        corpus_directory / "catalan.txt": compare_with_ngram_baseline,
    }
    if missing_paths := [path for path in comparisons if not path.is_file()]:
        parser.error(f"{missing_paths[0]} does not exist; docs/training.md lists the sources of the corpora")
    configure_allocator()  # process-wide, so it also applies to nanoGPT
    print(f"{describe_hardware()} {format_versions('torch')}, threads: {torch.get_num_threads()}.", flush=True)
    for path, comparison in comparisons.items():
        comparison(read_corpus(path.read_bytes()))


if __name__ == "__main__":
    main()
