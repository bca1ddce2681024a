"""The KV cache: the keys and values of the tokens that earlier passes have computed."""

from collections.abc import Mapping

import numpy as np

from ..kernels.arrays import Array


class KVCache:
    """`tensors` maps `{sublayer}.k` and `{sublayer}.v` to [B, H_kv, S, d_head]. A shared head is held once.

    The first extension of a tensor moves it to a buffer of `capacity` tokens, and later ones write only their own
    rows. The arrays in `past` are never modified, so they may belong to a cached run.
    """

    def __init__(self, capacity: int, past: Mapping[str, Array] | None = None) -> None:
        self.capacity = capacity
        self.tensors = dict(past or {})
        self._buffers: dict[str, Array] = {}

    def append_rows(self, name: str, rows: Array) -> Array:
        """Append `rows`, [B, H_kv, T, d_head], and return the whole tensor. A past of one text is broadcast to B."""
        if (past := self.tensors.get(name)) is not None:
            start, stop = past.shape[2], past.shape[2] + rows.shape[2]
            if name not in self._buffers:
                self._buffers[name] = self._allocate_buffer(past, len(rows))
                self._buffers[name][:, :, :start] = past
            self._buffers[name][:, :, start:stop] = rows
            rows = self._buffers[name][:, :, :stop]
        self.tensors[name] = rows
        return rows

    def _allocate_buffer(self, past: Array, batch_size: int) -> Array:
        """Each head has the memory layout of `past`, because a transposing copy is four times slower."""
        _, head_count, _, head_width = past.shape
        if past.strides[2] < past.strides[3]:
            return np.empty((batch_size, head_count, head_width, self.capacity), past.dtype).swapaxes(2, 3)
        return np.empty((batch_size, head_count, self.capacity, head_width), past.dtype)
