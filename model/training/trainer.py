"""Training a character-level model on one text, as a job that always holds its best model so far."""

import math
import time
from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from ..analysis.jobs import Job
from ..experiments.references import ReferenceText
from ..kernels.arrays import Weights
from ..model import Model
from .corpus import Corpus
from .dropout import create_dropout_hook
from .evaluation import EvaluationSet, build_evaluation_set
from .initialization import initialize_weights
from .learner import Learner
from .loss import build_window_batch
from .ngram_baseline import compute_ngram_losses
from .options import TrainingOptions
from .preview import build_preview, select_preview_prompt
from .reports import EvaluationReport, StopReason, TrainingOutcome, TrainingPlan, TrainingProgress, TrainingReport

BATCH_TOKENS = 1024
WARMUP_STEPS = 10
AVERAGING_FACTOR = 8  # the averaged weights lag by about 1/8 of the steps so far
MAX_DROPOUT_RATE, DROPOUT_RATE_PER_EPOCH = 0.25, 0.005
EARLY_STOPPING_STEPS = 150
OVERFITTING_LOSS_RATIO = 0.8  # training loss / validation loss
MIN_EVALUATION_INTERVAL, MAX_EVALUATION_INTERVAL = 6, 80  # in steps
PERIODIC_EVALUATION_CHARACTERS, FINAL_EVALUATION_CHARACTERS = 4096, 65536
REFERENCE_COUNT, REFERENCE_CHARACTERS = 20, 64
PROGRESS_INTERVAL_SECONDS = 0.5
RETAINED_BYTES_PER_PARAMETER = 6 * 4  # float32: untrained, best, averaged and current weights, and two moments
RETAINED_OVERHEAD_BYTES = 10_000_000  # the evaluation sets, the n-gram queries, the tokenizer and the reports


class Trainer:
    """One training run. After the first evaluation, `best_model` and `outcome` are valid between any two job steps."""

    def __init__(
        self, corpus: Corpus, options: TrainingOptions, clock: Callable[[], float] = time.perf_counter
    ) -> None:
        self.corpus, self.options, self._clock = corpus, options, clock
        self.config = options.build_config(len(corpus.alphabet))
        self._rng = np.random.default_rng(options.seed)
        weights = initialize_weights(self.config, self._rng, scale=0.5)
        references = _select_reference_texts(corpus)
        self.untrained_model = Model("training", self.config, weights, corpus.build_vocabulary(), references)
        self.best_model = self.untrained_model
        self.outcome: TrainingOutcome | None = None
        self.step, self.elapsed_seconds = 0, 0.0
        self.averaged_weights: Weights = weights
        self._learner = Learner(self.config, weights, muon_learning_rate=0.02, adamw_learning_rate=0.02, momentum=0.8)
        self._is_stop_requested = False

    @property
    def epochs(self) -> float:
        return self.step * self._batch_size * self.options.context / self.corpus.validation_start

    @property
    def _batch_size(self) -> int:
        return BATCH_TOKENS // self.options.context

    @property
    def _has_reached_limit(self) -> bool:
        return self.elapsed_seconds >= self.options.seconds or self.step == self.options.steps

    def estimate_retained_bytes(self) -> int:
        """Return an upper bound on the memory that the run holds between two job steps."""
        weight_bytes = RETAINED_BYTES_PER_PARAMETER * self.untrained_model.parameters
        return self.corpus.ids.nbytes + weight_bytes + RETAINED_OVERHEAD_BYTES

    def request_stop(self) -> None:
        """End the run after the current step. Any thread may call this."""
        self._is_stop_requested = True

    def train_model(self) -> Job[TrainingOutcome, TrainingReport]:
        """Yield the plan, then progress and evaluation reports, and return the outcome.

        Only the time inside job steps counts toward `options.seconds`, so server load does not shorten the training.
        """
        job = self._run_training_loop()
        while True:
            start_time = self._clock()
            try:
                report = next(job)
            except StopIteration as stop:
                return stop.value
            self.elapsed_seconds += self._clock() - start_time
            yield report

    def _run_training_loop(self) -> Job[TrainingOutcome, TrainingReport]:
        corpus, context_length, split = self.corpus, self.options.context, self.corpus.validation_start
        training_set = build_evaluation_set(corpus, 0, split, context_length, PERIODIC_EVALUATION_CHARACTERS // 2)
        validation_set, final_set = (
            build_evaluation_set(corpus, split, len(corpus.ids), context_length, max_characters)
            for max_characters in (PERIODIC_EVALUATION_CHARACTERS, FINAL_EVALUATION_CHARACTERS)
        )
        ngram_baselines = yield from _find_best_ngram_baselines(corpus, validation_set, final_set)
        (ngram_loss, ngram_order), (final_ngram_loss, final_ngram_order) = ngram_baselines
        plan: TrainingPlan = {
            "characters": len(corpus.ids),
            "held_out": len(corpus.ids) - split,
            "alphabet": len(corpus.alphabet),
            "parameters": self.best_model.parameters,
            "encoding": corpus.encoding,
            "phrase": select_preview_prompt(corpus),
            "even_guess": math.log(len(corpus.alphabet)),
            "count_model_loss": ngram_loss,
            "count_model_order": ngram_order,
        }
        yield {"plan": plan}

        while True:
            evaluation, outcome = yield from self._evaluate_model(plan, training_set, validation_set)
            yield evaluation
            if stop_reason := self._find_stop_reason(evaluation, outcome["best_step"]):
                break
            interval = min(max(self.step // 2, MIN_EVALUATION_INTERVAL), MAX_EVALUATION_INTERVAL)
            yield from self._run_steps(stop_step=self.step + interval)

        final_loss = yield from final_set.measure_loss(self.config, self.best_model.weights)
        self.outcome = {
            **outcome,
            "validation_loss": final_loss,
            "measured": len(final_set.positions),
            "count_model_loss": final_ngram_loss,
            "count_model_order": final_ngram_order,
            "ending": stop_reason,
        }
        return self.outcome

    def _run_steps(self, stop_step: int) -> Generator[TrainingProgress | None]:
        last_report_seconds = self.elapsed_seconds
        while self.step < stop_step and not (self._is_stop_requested or self._has_reached_limit):
            self._run_step()
            if self.elapsed_seconds - last_report_seconds >= PROGRESS_INTERVAL_SECONDS:
                last_report_seconds = self.elapsed_seconds
                yield self._get_progress()
            else:
                yield None

    def _run_step(self) -> None:
        options = self.options
        starts = self._rng.integers(1, self.corpus.validation_start - options.context + 1, self._batch_size)
        batch = build_window_batch(self.config, self.corpus, starts[:, None] + np.arange(options.context))
        completed_fraction = self.step / options.steps if options.steps else self.elapsed_seconds / options.seconds
        self.step += 1
        learning_rate_factor = min(self.step / WARMUP_STEPS, 1 - 0.95 * completed_fraction)
        # A model can only overfit text that repeats, so the dropout rate grows with the number of epochs.
        dropout_rate = min(MAX_DROPOUT_RATE, DROPOUT_RATE_PER_EPOCH * self.epochs)
        dropout_hook = create_dropout_hook(self.config, dropout_rate, self._rng)
        self._learner.update_weights(batch, learning_rate_factor, dropout_hook)
        # Averaging removes the noise of a high learning rate, so a run that is stopped early still has a good model.
        coefficient = AVERAGING_FACTOR / (self.step + AVERAGING_FACTOR - 1)
        self.averaged_weights = {
            name: average + coefficient * (self._learner.weights[name] - average)
            for name, average in self.averaged_weights.items()
        }

    def _evaluate_model(
        self, plan: TrainingPlan, training_set: EvaluationSet, validation_set: EvaluationSet
    ) -> Generator[None, None, tuple[EvaluationReport, TrainingOutcome]]:
        """Evaluate the averaged weights, and update `best_model` and `outcome`."""
        model = replace(self.best_model, weights=self.averaged_weights)
        training_loss = yield from training_set.measure_loss(self.config, model.weights)
        validation_loss = yield from validation_set.measure_loss(self.config, model.weights)
        if self.outcome is None or validation_loss < self.outcome["validation_loss"]:
            self.best_model, best_loss, best_step = model, validation_loss, self.step
        else:
            best_loss, best_step = self.outcome["validation_loss"], self.outcome["best_step"]
        self.outcome = {
            **plan,
            **self._get_progress(),
            "validation_loss": best_loss,
            "measured": len(validation_set.positions),
            "best_step": best_step,
            "ending": "stopped",
        }
        evaluation: EvaluationReport = {
            **self._get_progress(),
            "training_loss": training_loss,
            "validation_loss": validation_loss,
            **build_preview(model, plan["phrase"]),
        }
        return evaluation, self.outcome

    def _get_progress(self) -> TrainingProgress:
        return {"step": self.step, "seconds": round(self.elapsed_seconds, 2), "passes": round(self.epochs, 3)}

    def _find_stop_reason(self, evaluation: EvaluationReport, best_step: int) -> StopReason | None:
        if self._is_stop_requested:
            return "stopped"
        if self._has_reached_limit:
            return "finished"
        has_plateaued = self.step >= 2 * best_step + EARLY_STOPPING_STEPS
        is_overfitting = evaluation["training_loss"] < OVERFITTING_LOSS_RATIO * evaluation["validation_loss"]
        return "memorising" if has_plateaued and is_overfitting else None


def _find_best_ngram_baselines(
    corpus: Corpus, *evaluation_sets: EvaluationSet
) -> Generator[None, None, list[tuple[float, int]]]:
    """Return the lowest n-gram loss on each of `evaluation_sets`, with its order. Yield after each order."""
    positions_by_set = [evaluation_set.positions for evaluation_set in evaluation_sets]
    split_indices = np.cumsum([len(positions) for positions in positions_by_set])[:-1]
    results_by_order = []
    for order, losses in compute_ngram_losses(corpus, np.concatenate(positions_by_set)):
        results_by_order.append([(float(set_losses.mean()), order) for set_losses in np.split(losses, split_indices)])
        yield
    return [min(set_results) for set_results in zip(*results_by_order, strict=True)]


def _select_reference_texts(corpus: Corpus) -> tuple[ReferenceText, ...]:
    """Return evenly spaced excerpts of the training part, for mean ablation."""
    starts = np.linspace(0, corpus.validation_start - REFERENCE_CHARACTERS, REFERENCE_COUNT).astype(int)
    return tuple((corpus.decode_range(start, start + REFERENCE_CHARACTERS), None) for start in starts)
