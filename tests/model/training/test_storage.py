from pydantic import TypeAdapter

from streamglass.model.training.corpus import build_corpus
from streamglass.model.training.options import TrainingOptions
from streamglass.model.training.reports import TrainingReport
from streamglass.model.training.storage import TrainedModelNotes, read_trained_model_notes, save_trained_model
from streamglass.model.training.trainer import Trainer


def assert_conforms_to_type(value, value_type):
    """Validation drops undeclared keys, so equality shows that `value_type` declares exactly the keys of `value`."""
    assert TypeAdapter(value_type).validate_python(value, strict=True) == value


def test_reports_and_saved_notes_conform_to_declared_types(tmp_path):
    trainer = Trainer(build_corpus("abc " * 100), TrainingOptions(size="small", context=32, steps=1))
    for report in filter(None, trainer.train_model()):
        assert_conforms_to_type(report, TrainingReport)
    save_trained_model(trainer, tmp_path, "Example")

    notes = read_trained_model_notes(tmp_path)
    assert_conforms_to_type(notes, TrainedModelNotes)
    assert notes == {"title": "Example", "recipe": trainer.options.model_dump(), "outcome": trainer.outcome}
    untrained_notes = read_trained_model_notes(tmp_path / "untrained")
    assert untrained_notes == {"title": "Example (untrained)", "recipe": notes["recipe"]}
