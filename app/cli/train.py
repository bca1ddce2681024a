"""`streamglass train`: train a model on a text file, and save it to a directory."""

import json
import shlex
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from streamglass.model import Refusal
from streamglass.model.checkpoints.files import decode_filename
from streamglass.model.kernels.allocator import configure_allocator
from streamglass.model.training.atomic_directory import check_output_directory, create_directory_atomically
from streamglass.model.training.corpus import MAX_CORPUS_BYTES, read_corpus
from streamglass.model.training.file_preview import list_non_ascii_characters
from streamglass.model.training.options import TrainingOptions
from streamglass.model.training.reports import StopReason
from streamglass.model.training.storage import estimate_saved_bytes, save_trained_model
from streamglass.model.training.trainer import Trainer

type OutputLine = Mapping[str, Any]  # a line of /api/train

ENCODING_ERROR_CODES = ("not_text", "invalid_byte", "invalid_character")  # the page shows these messages too
CHARACTERS_TEMPLATE = "Non-ASCII characters: {characters!r}. If they are wrong, run again with --encoding NAME."
PLAN_TEMPLATE = """\
{characters:,} characters in {encoding}, of which the last {held_out:,} are held out. {parameters:,} parameters.
Losses are in nats per character. Uniform distribution: {even_guess:.3f}. N-gram baseline: {count_model_loss:.3f}.
Ctrl-C stops and saves the best model so far.

seconds   step  training  held out  sample"""
# `!r` escapes any control characters in the sample.
EVALUATION_TEMPLATE = "{seconds:7.1f} {step:6} {training_loss:9.3f} {validation_loss:9.3f}  {sample_prefix!r}"
RESULT_TEMPLATE = """
{stop_message} Saved the model of step {best_step:,} of {step:,} in {folder}.
Loss on {measured:,} held-out characters: {validation_loss:.3f}. N-gram baseline: {count_model_loss:.3f}.
To explore it: {command}"""
STOP_MESSAGES: dict[StopReason, str] = {
    "finished": "Finished.",
    "stopped": "Stopped.",
    "memorising": "Stopped early because the model is overfitting. Use a longer text.",
}


def run_train_command(
    text_path: Path, output_directory: Path, options: dict[str, Any], *, encoding: str | None, as_json: bool
) -> None:
    configure_allocator()
    try:
        trainer = Trainer(read_corpus(_read_file(text_path), encoding), _parse_options(options))
        check_output_directory(output_directory, estimate_saved_bytes(trainer))
        if not as_json and (characters := list_non_ascii_characters(trainer.corpus)):
            print(CHARACTERS_TEMPLATE.format(characters="".join(characters)), flush=True)
        _train_model(
            trainer, decode_filename(text_path), output_directory, _print_json_line if as_json else _print_text_line
        )
    except Refusal as error:
        if as_json:
            _print_json_line({"error": error.to_body()})
        if error.code in ENCODING_ERROR_CODES:
            error.args = (f"{error} The option is --encoding NAME.",)
        raise


def _train_model(
    trainer: Trainer, title: str, output_directory: Path, print_line: Callable[[OutputLine], None]
) -> None:
    previous_handlers = {
        signal_number: signal.signal(signal_number, lambda *_: trainer.request_stop())
        for signal_number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        for line in filter(None, trainer.train_model()):
            print_line(line)
    finally:  # also after a broken pipe on stdout
        if trainer.outcome:
            with create_directory_atomically(output_directory) as staging_directory:
                save_trained_model(trainer, staging_directory, title)
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
    model_id = decode_filename(output_directory.resolve())
    print_line({"result": {"model": model_id, "folder": str(output_directory), **(trainer.outcome or {})}})


def _parse_options(options: dict[str, Any]) -> TrainingOptions:
    try:
        return TrainingOptions(**options)
    except ValidationError as error:
        failure = error.errors()[0]
        raise Refusal(
            "bad_option",
            "--{name} cannot be “{value}”. {reason}.",
            name=failure["loc"][0],
            value=str(failure["input"]),
            reason=failure["msg"],
        ) from None


def _read_file(path: Path) -> bytes:
    """Read at most one byte more than the limit, which is enough for `read_corpus` to reject the file."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_CORPUS_BYTES + 1)
    except OSError as error:
        raise Refusal("cannot_read", "Cannot read “{file}”: {reason}.", file=str(path), reason=error.strerror) from None


def _print_json_line(line: OutputLine) -> None:
    print(json.dumps(line), flush=True)


def _print_text_line(line: OutputLine) -> None:
    if plan := line.get("plan"):
        print(PLAN_TEMPLATE.format(**plan), flush=True)
    elif result := line.get("result"):
        models_directory = str(Path(result["folder"]).resolve().parent)
        command = shlex.join(["streamglass", "serve", "--models", models_directory, "--default-model", result["model"]])
        stop_message = STOP_MESSAGES[result["ending"]]
        print(RESULT_TEMPLATE.format(**result, stop_message=stop_message, command=command), flush=True)
    elif "sample" in line:
        print(EVALUATION_TEMPLATE.format(**line, sample_prefix=line["sample"][:40]), flush=True)
