"""The batch of prompts that a ROME edit is fitted on."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..errors import LimitExceededError, Refusal
from ..experiments.model_data import ModelData
from ..experiments.schemas import Edit
from ..kernels.arrays import Array
from ..transformer.config import Config
from ..transformer.cost import MAX_BATCH_BYTES
from ..transformer.inputs import Inputs, add_batch_axis, build_inputs, pad_sequences
from ..transformer.stages import Sublayer
from .facts import EncodedFact, PromptVariant, encode_answer, encode_fact, find_subject_span, generate_prompt_variants

MAX_FACT_TOKENS = 64
MAX_VARIANT_COUNT = 4  # in addition to the original prompt
MAX_ADDED_TOKENS = 10  # per variant


@dataclass(frozen=True)
class EditBatch:
    """Row 0 is the original prompt, and the other rows are its variants."""

    sublayer: Sublayer  # the FFN to edit
    fact: EncodedFact
    inputs: Inputs
    subject_positions: Array  # [B]: the subject's last token
    answer_positions: Array  # [B, answer tokens]


def get_edited_sublayer(config: Config, edit: Edit) -> Sublayer:
    """Return the FFN that `edit.station` names, by default that of block `blocks // 4` of the first stack."""
    stack = config.stacks[0]
    default_name = f"{stack}.{config.count_blocks(stack) // 4}.ffn"
    sublayer = config.get_sublayer(default_name if edit.station is None else edit.station)
    if sublayer.is_attention or sublayer.stack != stack:
        raise Refusal(
            "cannot_edit",
            "An edit applies to an FFN of the {stack}, and {name} is not one.",
            stack=stack,
            name=sublayer.name,
        )
    return sublayer


def build_edit_batch(model: ModelData, edit: Edit) -> EditBatch:
    """Validate `edit`, and encode its prompt and the prompt's variants."""
    config, sublayer = model.config, get_edited_sublayer(model.config, edit)
    fact, stack = encode_fact(model, edit.prompt, encode_answer(model, edit.prompt, edit.answer)), sublayer.stack
    subject_span = find_subject_span(model, edit.prompt, edit.subject)
    token_count = max(map(len, fact.token_ids.values()))
    if token_count > MAX_FACT_TOKENS:
        raise LimitExceededError(
            "fact_too_long",
            "The prompt and answer have {tokens} tokens, and the limit for an edit is {limit}. Shorten them.",
            tokens=token_count,
            limit=MAX_FACT_TOKENS,
        )

    prompts = [PromptVariant(fact.token_ids[stack], subject_span[-1])]
    max_added_tokens = min(MAX_ADDED_TOKENS, config.max_tokens - token_count)
    if max_added_tokens and config.family != "encoder-decoder":  # whose target would have to include the added tokens
        variants = generate_prompt_variants(model, fact, subject_span, max_added_tokens)
        prompts += islice(variants, _count_variants(config, sublayer, token_count + max_added_tokens))
    ids, attention_mask = pad_sequences([prompt.ids for prompt in prompts])
    inputs = build_inputs(config, add_batch_axis(fact.token_ids) | {stack: ids}, attention_mask={stack: attention_mask})
    subject_positions = np.array([prompt.subject_position for prompt in prompts])
    added_token_counts = attention_mask.sum(axis=1) - len(fact.token_ids[stack])
    return EditBatch(sublayer, fact, inputs, subject_positions, added_token_counts[:, None] + fact.answer_positions)


def _count_variants(config: Config, sublayer: Sublayer, token_count: int) -> int:
    """Return how many variants fit in `MAX_BATCH_BYTES`. Backpropagation retains every tensor from `sublayer` on."""
    block_count = config.count_blocks(sublayer.stack) - sublayer.block
    prompt_bytes = 4 * token_count * block_count * (12 * config.width + 4 * config.ffn_width)
    return max(0, min(MAX_VARIANT_COUNT, MAX_BATCH_BYTES // prompt_bytes - 1))
