"""The meaning of a model's logits: the token or label of each column, and the row that is its prediction."""

from collections.abc import Callable, Sequence

import numpy as np

from ..errors import Refusal, check_index
from ..kernels.arrays import Array
from ..tokenization.vocabulary import Token
from .encoding import TokenIds, locate_prediction
from .model_data import ModelData

MAX_LISTED_LABELS = 20  # in an error message
MAX_ANSWER_TOKENS = 30


def label_output(model: ModelData, index: int, preceding_ids: Sequence[int] = ()) -> Token:
    """Return the label or token of the logit `index`. A token may complete a character of `preceding_ids`."""
    head = model.config.get_output_head()
    if head.short_labels:
        return {"id": int(index), "text": head.labels[index], "short_text": head.short_labels[index], "is_label": True}
    if head.labels:
        return {"id": int(index), "text": head.labels[index], "is_label": True}
    return model.vocabulary.label_token(index, preceding_ids)


def check_output_index(model: ModelData, index: int) -> None:
    head = model.config.get_output_head()
    check_index("label" if head.labels else "token", index, head.size)


def find_label_index(model: ModelData, text: str) -> int:
    """Return the index of the label `text`. Case and outer whitespace are ignored, unless that is ambiguous."""
    head = model.config.get_output_head()
    labels = head.labels
    for names in (labels, head.short_labels):
        if text in names:
            return names.index(text)
    matches = [index for index, label in enumerate(labels) if label.strip().casefold() == text.strip().casefold()]
    if len(matches) != 1:
        raise Refusal(
            "unknown_label",
            "This model has no label “{text}”. Its labels include: {labels}.",
            text=text,
            labels=list(labels[:MAX_LISTED_LABELS]),
        )
    return matches[0]


def locate_output(model: ModelData, token_ids: TokenIds, get_tensor: Callable[[str], Array]) -> int | None:
    """Return the row of the logits that views and questions use by default, or None if no row is a prediction.

    That is a language model's next or masked token, a head's only row, the start of an answer, or else the first
    token whose label is not the text's most common one. `get_tensor` is called only in the last two cases.
    """
    head, ids = model.config.output_head, token_ids[model.config.stacks[-1]]
    if head is None:
        return None
    if not head.labels:
        return locate_prediction(token_ids, model.vocabulary)
    if head.rows == "first":
        return 0
    if not head.is_rowwise:
        span = select_answer_span(get_tensor("logits"), find_passage_positions(model, ids))
        return span.start if span else 0
    top_labels = get_tensor("logits").argmax(axis=-1)
    common_label = np.bincount(top_labels).argmax()
    is_special = [token_id in model.vocabulary.special_ids for token_id in ids]
    return min(range(len(ids)), key=lambda position: (is_special[position], top_labels[position] == common_label))


def _find_separator_id(model: ModelData) -> int | None:
    """Return the token that ends each of an encoder's texts, such as `[SEP]`, or None if its tokenizer appends none."""
    vocabulary = model.vocabulary
    if model.config.family != "encoder":
        return None
    _, _, suffix = vocabulary.encode_segments(vocabulary.words[0] if vocabulary.is_closed else "a")
    return suffix[0] if suffix else None


def format_pair_separator(model: ModelData) -> str | None:
    """Return what to type between two texts to get the tokens of their pair: `[SEP]`, or RoBERTa's `</s></s>`."""
    if (separator_id := _find_separator_id(model)) is None:
        return None
    return model.vocabulary.label_token(separator_id)["text"] * model.config.separator_count


def find_passage_positions(model: ModelData, ids: Sequence[int]) -> range:
    """Return the positions of the second text of a pair, without the separators around it. It may be empty."""
    separator_id = _find_separator_id(model)
    start, stop = ids.index(separator_id) if separator_id in ids else len(ids), len(ids) - 1
    while start < stop and ids[start] == separator_id:
        start += 1
    return range(start, stop)


def select_answer_span(logits: Array, passage: range) -> range | None:
    """Return the span of `passage` with the largest start logit plus end logit. `logits` is [T, 2]."""
    if not passage:
        return None
    start_logits, end_logits = logits[passage.start : passage.stop].T
    padded_logits = np.pad(end_logits, (0, MAX_ANSWER_TOKENS - 1), constant_values=-np.inf)
    scores = start_logits[:, None] + np.lib.stride_tricks.sliding_window_view(padded_logits, MAX_ANSWER_TOKENS)
    start, offset = divmod(int(scores.argmax()), MAX_ANSWER_TOKENS)
    return passage[start : start + offset + 1]
