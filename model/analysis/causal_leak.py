"""The leak test: replace the end of the decoder input, and measure the change of the outputs before it."""

import itertools
from typing import TypedDict

import numpy as np

from ..errors import Refusal
from ..experiments.language import find_language, list_forced_ids, needs_language_detection
from ..kernels import ops
from ..kernels.arrays import Array, JsonVector
from ..runs.prefix_reuse import count_common_tokens
from ..runs.run import Run
from ..tokenization.vocabulary import Token
from ..transformer.config import MaskType
from ..transformer.cost import check_flop_limit, estimate_logit_flops, estimate_pass_flops, split_logit_rows
from ..transformer.forward import compute_logits, run_forward_pass
from ..transformer.inputs import MaskOverrides, add_batch_axis, build_inputs, omit_decoder_prefix, pad_sequences

DEFAULT_REPLACED_TOKEN_COUNT = 2
MAX_RERUN_PREFIX_LENGTH = 32  # while the KV cache is valid: the shared tokens nearest to the ending that run again
MASK_TYPES: tuple[MaskType, ...] = ("causal", "none")


class MaskCombination(TypedDict):
    masks: list[MaskType]
    largest: float


class LeakReport(TypedDict):
    rewrite: str
    tokens: list[Token]
    shared: int  # the length of the common prefix
    changes: JsonVector
    largest: float
    table: list[MaskCombination] | None  # only for a decoder of two blocks


def measure_leak(run: Run, rewrite: str | None = None) -> LeakReport:
    """Compare the decoder input with `rewrite`, by default the same input with its last two tokens replaced."""
    config, ids, vocabulary = run.config, run.get_decoder_ids(), run.model.vocabulary
    if rewrite is None and run.experiment.chat:  # a rewrite is the user's message, and not the template after it
        message_ids = vocabulary.encode(run.experiment.text, add_special_tokens=False)
        rewrite = vocabulary.decode(_replace_last_tokens(run, message_ids, min_prefix_length=0))
    # A rewrite is a `target`, which follows these.
    forced_count = len(list_forced_ids(vocabulary, run.experiment.language)) if "encoder" in run.token_ids else 0
    if rewrite is None and config.media and len(ids) <= forced_count:
        raise Refusal("no_transcript", "The leak test changes the end of the transcript. Generate a few tokens first.")
    rewritten_ids = (
        _replace_last_tokens(run, ids, max(1, forced_count)) if rewrite is None else _encode_rewrite(run, rewrite)
    )
    prefix_length = count_common_tokens(ids, rewritten_ids)
    if ids == rewritten_ids:
        raise Refusal("same_text", "The rewritten text has the same tokens as the original. Change its ending.")
    if prefix_length == 0:
        raise Refusal(
            "nothing_shared", "The two texts have no common prefix. Keep the first word, and change the ending."
        )

    combinations = list(itertools.product(MASK_TYPES, MASK_TYPES)) if config.decoder_blocks == 2 else []

    def estimate_flops(token_count: int) -> float:
        pass_flops = estimate_pass_flops(config, {"decoder": token_count}) + estimate_logit_flops(config, token_count)
        return 2 * (1 + len(combinations)) * pass_flops

    def measure_changes(mask_overrides: MaskOverrides) -> Array:
        return _compute_max_changes(run, rewritten_ids, prefix_length, {**run.experiment.masks, **mask_overrides})

    check_flop_limit(estimate_flops, max(len(ids), len(rewritten_ids)))
    changes = measure_changes({})
    table: list[MaskCombination] = [
        {"masks": [first, second], "largest": float(measure_changes({"decoder.0": first, "decoder.1": second}).max())}
        for first, second in combinations
    ]
    if rewrite is None:
        rewrite = vocabulary.decode(rewritten_ids[forced_count:])
    return {
        "rewrite": rewrite,
        "tokens": vocabulary.label_tokens(rewritten_ids),
        "shared": prefix_length,
        "changes": changes,
        "largest": float(changes.max()),
        "table": table or None,
    }


def _compute_max_changes(run: Run, rewritten_ids: list[int], prefix_length: int, masks: MaskOverrides) -> Array:
    """Return the largest absolute change of any probability at each position of the common prefix.

    BLAS rounding depends on the operands' shapes. Both inputs are padded to one length and run separately,
    so a causal decoder gives exactly 0. In a long text, both then share the first tokens' rows with `run`.
    """
    config, weights = run.config, run.model.weights
    is_reusable = run.plan.allows_kv_cache and masks == run.experiment.masks
    past_length = max(0, prefix_length - MAX_RERUN_PREFIX_LENGTH) if is_reusable else 0
    outputs = []
    for ids, attention_mask in zip(*pad_sequences([run.token_ids["decoder"], rewritten_ids]), strict=True):
        batch_ids = add_batch_axis({**run.token_ids, "decoder": ids})
        inputs = build_inputs(config, batch_ids, masks, attention_mask={"decoder": attention_mask[None]})
        output = run_forward_pass(
            config,
            weights,
            omit_decoder_prefix(inputs, past_length),
            run.plan.create_hook(past_length),
            start_at=config.get_embedding("decoder").name,
            cached_activations=run.tensors,
            kv_cache=run.create_kv_cache(past_length, len(ids)) if past_length else None,
        )
        outputs.append(output[0, : prefix_length - past_length])
    changes = np.zeros(prefix_length, np.float32)
    [changed_rows] = np.nonzero(np.any(outputs[0] != outputs[1], axis=-1))  # equal rows have equal probabilities
    for batch in split_logit_rows(config, len(changed_rows)):
        rows = changed_rows[batch]
        probs, rewritten_probs = (ops.compute_softmax(compute_logits(config, weights, item[rows])) for item in outputs)
        changes[past_length + rows] = np.abs(probs - rewritten_probs).max(axis=-1)
    return changes


def _encode_rewrite(run: Run, rewrite: str) -> list[int]:
    field = "target" if "encoder" in run.token_ids else "text"
    vocabulary, prompt = run.model.vocabulary, run.experiment.model_copy(update={field: rewrite})
    if needs_language_detection(vocabulary, prompt):
        prompt = prompt.model_copy(update={"language": find_language(vocabulary, run.get_decoder_ids())})
    return run.model.encode_prompt(prompt)["decoder"]


def _replace_last_tokens(run: Run, ids: list[int], min_prefix_length: int = 1) -> list[int]:
    """Return `ids` with the last tokens replaced, preferably by tokens of the run's own texts.

    The replacement starts at a character boundary if there is one, so that the result decodes to valid text.
    """
    vocabulary = run.model.vocabulary
    if len(ids) <= min_prefix_length:
        raise Refusal("too_short_to_leak", "The leak test requires at least two decoder tokens. Type a longer text.")
    default_length = max(min_prefix_length, len(ids) - DEFAULT_REPLACED_TOKEN_COUNT)
    lengths = itertools.chain(range(default_length, min_prefix_length - 1, -1), range(default_length + 1, len(ids)))
    valid_lengths = (length for length in lengths if not vocabulary.decode(ids[:length]).endswith("\ufffd"))
    prefix_length = next(valid_lengths, default_length)
    text_ids = (run.token_ids[stack] for stack in run.config.token_stacks)
    candidate_ids = (
        token_id
        for token_id in itertools.chain(ids[1:], *text_ids, range(run.config.vocabulary))
        if token_id not in vocabulary.special_ids and "\ufffd" not in vocabulary.decode([token_id])
    )
    new_ids = [next((new_id for new_id in candidate_ids if new_id != old_id), old_id) for old_id in ids[prefix_length:]]
    return ids[:prefix_length] + new_ids
