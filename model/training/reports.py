"""The reports that a training run yields and returns. The keys are JSON keys, and losses are in nats per character."""

from typing import Literal, TypedDict

from .preview import TrainingPreview

StopReason = Literal["finished", "stopped", "memorising"]  # a limit was reached, a stop was requested, or overfitting


class TrainingPlan(TypedDict):
    characters: int
    held_out: int  # the characters in the validation part
    alphabet: int  # the vocabulary size
    parameters: int
    encoding: str | None
    phrase: str  # the prompt of every preview
    even_guess: float  # the loss of the uniform distribution
    count_model_loss: float  # the validation loss of the best n-gram baseline
    count_model_order: int


class TrainingPlanReport(TypedDict):
    plan: TrainingPlan


class TrainingProgress(TypedDict):
    step: int
    seconds: float
    passes: float  # epochs


class EvaluationReport(TrainingProgress, TrainingPreview):
    training_loss: float
    validation_loss: float


class TrainingOutcome(TrainingPlan, TrainingProgress):
    validation_loss: float  # of the best model
    measured: int  # the characters that `validation_loss` covers
    best_step: int
    ending: StopReason


type TrainingReport = TrainingPlanReport | TrainingProgress | EvaluationReport
