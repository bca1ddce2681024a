"""The inputs of the forward pass: token ids, token types, positions and attention masks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels.arrays import Array, freeze_array
from .config import Config, MaskType
from .position_formulas import compute_offsets
from .stages import Stack, Sublayer


@dataclass(frozen=True)
class StackInput:
    ids: Array  # [B, T]
    type_ids: Array  # [B, T]: 0 in the first text of a pair, and 1 in the second
    positions: Array  # [T]
    position_ids: Array  # [B or 1, T]: the rows of the position embeddings
    masks: Mapping[str, Array]  # by attention sublayer, [B or 1, T, S]: true where the query may attend to the key
    features: Array | None = None  # of an image or audio, [B, rows, columns]. `ids` are then the positions

    def select_rows(self, rows: slice, masks: Mapping[str, Array]) -> StackInput:
        """Return the input of the tokens `rows`, whose masks are `masks`."""
        ids, type_ids, position_ids = (array[:, rows] for array in (self.ids, self.type_ids, self.position_ids))
        return StackInput(ids, type_ids, self.positions[rows], position_ids, masks, self.features)


class FeatureSequence(list[int]):
    """Takes the place of the token ids of a stack that reads media. The input encoder reads `features`."""

    features: Array  # [rows, columns]


type Inputs = Mapping[Stack, StackInput]
type MaskOverrides = Mapping[str, MaskType]  # by block name


def get_mask_type(sublayer: Sublayer, overrides: MaskOverrides | None = None) -> MaskType:
    """Return the self-attention mask of the sublayer's block: its entry in `overrides`, else the stack's default."""
    return (overrides or {}).get(sublayer.block_name, "causal" if sublayer.stack == "decoder" else "none")


def get_window(sublayer: Sublayer, overrides: MaskOverrides | None = None) -> int | None:
    """Return the sublayer's sliding window. It is a part of the causal mask, so the mask "none" removes it too."""
    return sublayer.window if get_mask_type(sublayer, overrides) == "causal" else None


def is_stack_causal(config: Config, stack: Stack, overrides: MaskOverrides) -> bool:
    return all(get_mask_type(sublayer, overrides) == "causal" for sublayer in config.list_sublayers(stack))


def build_inputs(
    config: Config,
    ids: Mapping[Stack, Array],
    mask_overrides: MaskOverrides | None = None,
    *,
    attention_mask: Mapping[Stack, Array] | None = None,
    past_length: int = 0,
) -> Inputs:
    """Build the inputs for `ids`, which is [B, T] per stack, or [B, rows, columns] features of media.

    `attention_mask` is [B, T] per stack, and false at padding, which no query attends to.
    `past_length` is the number of preceding decoder tokens whose keys and values are in the KV cache.
    """
    inputs, key_masks = {}, dict(attention_mask or {})
    for stack in config.stacks:
        stack_ids, features = ids[stack], None
        if stack not in config.token_stacks:
            stack_ids, features = np.tile(np.arange(config.get_max_positions(stack)), (len(stack_ids), 1)), stack_ids
        positions = np.arange(stack_ids.shape[1]) + (past_length if stack == "decoder" else 0)
        key_masks.setdefault(stack, np.ones((1, positions[-1] + 1), bool))
        masks, masks_by_type = {}, {}
        for sublayer in config.list_sublayers(stack):
            if sublayer.is_attention:
                if (mask_type := _select_mask(sublayer, mask_overrides)) not in masks_by_type:
                    key_mask = key_masks[sublayer.key_stack][:, None]  # [B or 1, 1, S]
                    masks_by_type[mask_type] = freeze_array(_build_mask(config, mask_type, positions, key_mask))
                masks[sublayer.name] = masks_by_type[mask_type]
        type_ids = compute_type_ids(stack_ids, config.separator_id)
        position_ids = compute_position_ids(stack_ids, positions, config.padding_id)
        inputs[stack] = StackInput(stack_ids, type_ids, positions, position_ids, masks, features)
    return inputs


def _build_mask(config: Config, mask_type: str, positions: Array, key_mask: Array) -> Array:
    if mask_type in ("none", "cross"):
        return key_mask.repeat(len(positions), axis=1)
    offsets = compute_offsets(positions)
    causal_mask = key_mask & (offsets <= 0)
    if mask_type == "causal":
        return causal_mask
    assert config.sliding_window
    # A padding token attends to itself. Its window may contain only padding, and an empty softmax is NaN.
    return causal_mask & (offsets > -config.sliding_window) | (offsets == 0)


def _select_mask(sublayer: Sublayer, overrides: MaskOverrides | None) -> str:
    if sublayer.kind == "cross_attn":
        return "cross"
    return "window" if get_window(sublayer, overrides) else get_mask_type(sublayer, overrides)


def omit_decoder_prefix(inputs: Inputs, past_length: int) -> Inputs:
    """Return `inputs` without the queries of the first `past_length` decoder tokens, which remain keys."""
    whole, rows = inputs["decoder"], slice(past_length, None)
    masks = {name: mask[:, rows] for name, mask in whole.masks.items()}
    return {**inputs, "decoder": whole.select_rows(rows, masks)}


def compute_type_ids(ids: Array, separator_id: int | None) -> Array:
    """Return BERT's token types, [B, T]: `[CLS] A [SEP]` has type 0, and the `B [SEP]` after it has type 1."""
    type_ids = np.zeros_like(ids)
    if separator_id is not None:
        type_ids[:, 1:] = np.logical_or.accumulate(ids[:, :-1] == separator_id, axis=1)
    return type_ids


def compute_position_ids(ids: Array, positions: Array, padding_id: int | None) -> Array:
    """Return `positions`, [1, T], or RoBERTa's ids, [B, T], which count the other tokens from `padding_id` + 1."""
    if padding_id is None:
        return positions[None]
    is_counted = ids != padding_id
    return padding_id + is_counted * is_counted.cumsum(axis=1)


def add_batch_axis(token_ids: Mapping[Stack, Sequence[int]]) -> dict[Stack, Array]:
    """Return the ids of one text as a batch, [1, T] per stack, or the features of a stack that reads media."""
    return {
        stack: ids.features[None] if isinstance(ids, FeatureSequence) else np.array([ids])
        for stack, ids in token_ids.items()
    }


def pad_sequences(sequences: Sequence[Sequence[int]]) -> tuple[Array, Array]:
    """Right-pad `sequences` with id 0. Return the ids and the attention mask, both [B, T]."""
    lengths = np.array([len(sequence) for sequence in sequences])
    attention_mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.zeros(attention_mask.shape, np.int64)
    ids[attention_mask] = np.concatenate(sequences)
    return ids, attention_mask
