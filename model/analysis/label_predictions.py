"""The predictions of a head that has labels: the top label of each row, or the answer span of a question."""

from collections.abc import Iterator
from typing import TypedDict

from ..errors import Refusal
from ..experiments.outputs import find_passage_positions, format_pair_separator, select_answer_span
from ..kernels.arrays import Array, JsonVector
from ..runs.predictions import LogitToken, label_prediction
from ..runs.run import Run
from ..summaries.summary import Row
from ..tokenization.text_spans import extract_text_span
from .results import Result


class TopLabels(TypedDict):
    labels: list[LogitToken]  # by row of the logits


class AnswerSpan(TypedDict):
    text: str
    start: int  # the position of its first token
    end: int  # the position of its last token
    probability: float  # that of its start times that of its end
    no_answer_probability: float  # the same at position 0, which a model trained on SQuAD 2.0 gives for "no answer"
    start_probabilities: JsonVector  # by position
    end_probabilities: JsonVector


def get_top_label(run: Run, position: int, logits: Array, probs: Array) -> LogitToken:
    """Return the most probable label of one row of `logits` and `probs`."""
    index = int(probs.argmax())
    return {**label_prediction(run, position, index, probs[index]), "logit": float(logits[index])}


def predict_labels(run: Run) -> TopLabels:
    """Return a classifier's most probable label for the text, or for each of its tokens."""
    head = run.config.get_output_head()
    if not (head.labels and head.is_rowwise):
        raise Refusal("needs_classifier", "This model is not a classifier. Choose a sequence or token classifier.")
    logits = run["logits"]
    rows = zip(logits, head.compute_probabilities(logits), strict=True)
    return {"labels": [get_top_label(run, position, *row) for position, row in enumerate(rows)]}


def find_answer(run: Run) -> AnswerSpan:
    """Return the most probable span of the passage, which is the second text of the pair."""
    if run.config.get_output_head().is_rowwise:
        raise Refusal("needs_span_head", "This model has no question-answering head. Choose one that has.")
    if (answer := find_optional_answer(run)) is None:
        raise Refusal(
            "no_passage",
            "The text has no passage. Type a question, then {separator}, then the passage that answers it.",
            separator=format_pair_separator(run.model) or "[SEP]",
        )
    return answer


def find_optional_answer(run: Run) -> AnswerSpan | None:
    """Like `find_answer`, but return None if the text has no passage."""
    logits = run["logits"]
    span = select_answer_span(logits, find_passage_positions(run.model, run.token_ids[run.output_stack]))
    if span is None:
        return None
    start_probs, end_probs = run.config.get_output_head().compute_probabilities(logits).T.copy()
    return {
        "text": extract_text_span(run.model.vocabulary, run.experiment.text, span),
        "start": span[0],
        "end": span[-1],
        "probability": float(start_probs[span[0]] * end_probs[span[-1]]),
        "no_answer_probability": float(start_probs[0] * end_probs[0]),
        "start_probabilities": start_probs,
        "end_probabilities": end_probs,
    }


class TopLabelsResult(Result):
    title = "Predicted labels"

    def generate_rows(self) -> Iterator[Row]:
        for position, label in enumerate(self["labels"]):
            token = self.token_texts["encoder"][position]
            yield {"position": position, "token": token, "label": label["text"], "probability": label["probability"]}


class AnswerResult(Result):
    title, ranking_column = "Answer span", "start_probability"

    def generate_rows(self) -> Iterator[Row]:
        rows = zip(self.token_texts["encoder"], self["start_probabilities"], self["end_probabilities"], strict=True)
        for position, (token, start, end) in enumerate(rows):
            probabilities = {"start_probability": float(start), "end_probability": float(end)}
            yield {"position": position, "token": token, **probabilities}
