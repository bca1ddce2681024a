"""Recorded trainings, which the training lesson replays. `make recordings` regenerates them."""

import json
from pathlib import Path
from typing import TypedDict, get_args

from streamglass.model.training.reports import EvaluationReport, TrainingOutcome, TrainingPlanReport
from streamglass.model.training.samples import SampleLanguage

from ..i18n.languages import SOURCE_LANGUAGE
from .course import LESSON_DIRECTORY

RECORDED_LANGUAGES: tuple[SampleLanguage, ...] = get_args(SampleLanguage)


class TrainingRecording(TypedDict):
    """The plan line, the evaluation lines and the outcome of one training, as `/api/train` sends them."""

    lines: list[TrainingPlanReport | EvaluationReport]
    result: TrainingOutcome


def get_recording_path(language: str) -> Path:
    """Return the path for `language`, or for English if it has no sample text."""
    return LESSON_DIRECTORY / "recordings" / f"{language if language in RECORDED_LANGUAGES else SOURCE_LANGUAGE}.json"


def read_recording(language: str) -> TrainingRecording:
    return json.loads(get_recording_path(language).read_bytes())
