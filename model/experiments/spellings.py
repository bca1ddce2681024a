"""The spellings of a typed word, with and without a leading space, and their ranking in a context."""

import numpy as np

from ..kernels import ops
from ..kernels.arrays import Array
from ..tokenization.vocabulary import Vocabulary
from ..transformer.forward import compute_logits, run_forward_pass
from ..transformer.inputs import add_batch_axis, build_inputs
from .encoding import TokenIds, check_text
from .model_data import ModelData

MAX_SCORED_TOKENS = 8  # per spelling


def list_spellings(vocabulary: Vocabulary, word: str) -> list[list[int]]:
    """Return the distinct encodings of `word`. The spaced one is first, unless `word` starts with punctuation.

    A `word` that starts with whitespace has only the encoding as typed.
    """
    texts = [f" {word}", word] if word[:1].isalnum() else [word, f" {word}"] if word[:1].strip() else [word]
    check_text(word)
    spellings = [tuple(vocabulary.encode_target(text)) for text in texts]
    # SentencePiece prepends a space to every text, so its unspaced token is found only by lookup.
    token_id = vocabulary.find_token_id(word)
    if token_id is not None and vocabulary.label_token(token_id)["text"] == word:
        spellings.append((token_id,))
    return [list(ids) for ids in dict.fromkeys(spellings) if ids]


def rank_spellings(model: ModelData, token_ids: TokenIds, position: int, spellings: list[list[int]]) -> list[list[int]]:
    """Sort `spellings` by descending probability as the baseline model's output at `position` of the last stack."""
    if len(spellings) < 2:
        return spellings
    return sorted(spellings, key=lambda ids: _compute_loss(model, token_ids, position, ids))


def predicts_space(model: ModelData, token_ids: TokenIds) -> bool:
    """Whether the baseline model's top token after the decoder input starts with a space."""
    [logits] = compute_logit_rows(model, token_ids, slice(-1, None))
    return model.vocabulary.decode([int(logits.argmax())], token_ids["decoder"]).startswith(" ")


def compute_logit_rows(model: ModelData, token_ids: TokenIds, rows: slice) -> Array:
    output = run_forward_pass(model.config, model.weights, build_inputs(model.config, add_batch_axis(token_ids)))
    return compute_logits(model.config, model.weights, output[0, rows])


def _compute_loss(model: ModelData, token_ids: TokenIds, position: int, target_ids: list[int]) -> float:
    """Return the summed cross-entropy of `target_ids` under teacher forcing. An encoder scores only the first id."""
    if "decoder" in token_ids:
        target_ids = target_ids[: min(MAX_SCORED_TOKENS, model.config.max_tokens - position)]
        token_ids = {**token_ids, "decoder": [*token_ids["decoder"][: position + 1], *target_ids[:-1]]}
    else:
        target_ids = target_ids[:1]
    logits = compute_logit_rows(model, token_ids, slice(position, position + len(target_ids)))
    return float(ops.compute_cross_entropy(logits, np.array(target_ids)).sum())
