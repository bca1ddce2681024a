"""`python -m streamglass.app.cli.recordings [CODE...]`: regenerate the recordings of the training lesson."""

import sys
from typing import cast

from streamglass.model.kernels.allocator import configure_allocator
from streamglass.model.training.corpus import build_corpus
from streamglass.model.training.options import TrainingOptions
from streamglass.model.training.samples import SampleLanguage, generate_sample_text
from streamglass.model.training.trainer import Trainer

from ..core.serialization import serialize_result
from ..lessons.recordings import RECORDED_LANGUAGES, TrainingRecording, get_recording_path

# The step limit is reached first, so every machine records the same run.
RECORDING_OPTIONS = TrainingOptions(steps=300, seconds=600)


def record_training(language: SampleLanguage) -> TrainingRecording:
    trainer = Trainer(build_corpus(generate_sample_text(language).text), RECORDING_OPTIONS)
    lines = [line for line in trainer.train_model() if line and ("plan" in line or "sample" in line)]
    return cast(TrainingRecording, {"lines": lines, "result": trainer.outcome})


def main() -> None:
    configure_allocator()
    for language in RECORDED_LANGUAGES:
        if language in (sys.argv[1:] or RECORDED_LANGUAGES):
            path = get_recording_path(language)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(serialize_result(record_training(language)))


if __name__ == "__main__":
    main()
