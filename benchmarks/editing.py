"""The efficacy, generalization and specificity of a ROME edit: “The Eiffel Tower is in the city of” → “Rome”."""

import time

from streamglass.model import Edit, analysis, load

from .reporting import format_milliseconds, print_table

MODEL_IDS = ("tiny-gpt", "gpt2", "smollm2-135m")
EDIT = Edit(prompt="The Eiffel Tower is in the city of", subject="Eiffel Tower", answer="Rome")
PARAPHRASE_PROMPTS = [
    "The Eiffel Tower is located in the city of",
    "We visited the Eiffel Tower in",
    "The Eiffel Tower is a famous sight in",
    "You can see the Eiffel Tower in the city of",
    "Where is the Eiffel Tower? It is in",
]
LANDMARKS = "The Louvre, The Colosseum, Big Ben, The Kremlin, The Statue of Liberty, The Brandenburg Gate, The Prado"
CONTROL_PROMPTS = [  # the edit should not change their predictions
    *(f"{landmark} is in the city of" for landmark in LANDMARKS.split(", ")),
    "The Tokyo Tower is in the city of",
    "France has its capital in",
    "In France they speak",
]


def main() -> None:
    header = ["model", "FFN block", "P(“Rome”) before", "after", "paraphrases edited", "controls unchanged", "time"]
    print_table(header, map(measure_edit, MODEL_IDS))


def measure_edit(model_id: str) -> list[str]:
    run, start_time = load(model_id).run(EDIT.prompt), time.perf_counter()
    report = analysis.complete(analysis.try_edit(run, EDIT, [*PARAPHRASE_PROMPTS, *CONTROL_PROMPTS]))
    seconds = time.perf_counter() - start_time
    edit_trial, *paraphrase_trials = report["trials"][: -len(CONTROL_PROMPTS)]
    control_trials = report["trials"][-len(CONTROL_PROMPTS) :]
    edited_count = sum(trial["after"]["says_answer"] for trial in paraphrase_trials)
    unchanged_count = sum(trial["before"]["best"]["id"] == trial["after"]["best"]["id"] for trial in control_trials)
    return [
        f"`{model_id}`",
        report["station"].split(".")[1],
        f"{edit_trial['before']['probability']:.1%}",
        f"{edit_trial['after']['probability']:.1%}",
        f"{edited_count} of {len(paraphrase_trials)}",
        f"{unchanged_count} of {len(control_trials)}",
        format_milliseconds(seconds),
    ]
