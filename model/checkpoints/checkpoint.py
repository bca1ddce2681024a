"""A checkpoint whose config, vocabulary and tensor shapes are validated, and whose weights are not loaded yet."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..experiments.references import REFERENCE_TEXTS, ReferenceText
from ..kernels.arrays import Array
from ..model import Model
from ..tokenization.vocabulary import Vocabulary
from ..transformer.config import Config
from ..transformer.weight_shapes import compute_weight_shapes
from .stored_tensors import StoredTensor, read_tensors
from .validation import check_vocabulary


@dataclass(frozen=True)
class WeightSource:
    """The stored tensor that one weight is read from, and the conversion that it needs."""

    tensor: StoredTensor
    is_transposed: bool = False  # stored as [out, in]
    needs_column_major_copy: bool = False  # stored as [in, out]; BLAS multiplies a column-major matrix faster
    qkv_index: int | None = None  # in a fused QKV tensor, the index of this weight's third of the columns
    is_interleaved: bool = False  # the fused tensor's first axis is [head, q/k/v, d_head], not [q/k/v, head, d_head]
    stored_shape: tuple[int, ...] | None = None  # if the tensor has more axes than the weight, as a convolution's does

    def check_shape(self, weight_shape: tuple[int, ...]) -> None:
        if self.qkv_index is not None:
            weight_shape = (*weight_shape[:-1], 3 * weight_shape[-1])
        self.tensor.check_dtype_and_shape(self.stored_shape or self._transpose_shape(weight_shape))

    def extract_weight(self, values: Array, weight_shape: tuple[int, ...]) -> Array:
        """Return the weight as a view of `values`, the content of `tensor`."""
        if self.stored_shape:
            values = values.reshape(self._transpose_shape(weight_shape))
        weight = values.T if self.is_transposed else values
        return weight if self.qkv_index is None else np.split(weight, 3, axis=-1)[self.qkv_index]

    def _transpose_shape(self, weight_shape: tuple[int, ...]) -> tuple[int, ...]:
        return weight_shape[::-1] if self.is_transposed else weight_shape


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    weight_sources: Mapping[str, WeightSource]  # with the names of `compute_weight_shapes(config)`
    vocabulary: Vocabulary
    references: tuple[ReferenceText, ...] = REFERENCE_TEXTS

    def __post_init__(self) -> None:
        for name, shape in compute_weight_shapes(self.config).items():
            self.weight_sources[name].check_shape(shape)
        check_vocabulary(self.vocabulary, self.config)

    def load_in_steps(self, model_id: str) -> Generator[int, None, Model]:
        """Read the weights, and yield the number of their float32 bytes that are in memory after each chunk."""
        sources = self.weight_sources
        column_major_tensors = {source.tensor for source in sources.values() if source.needs_column_major_copy}
        arrays = yield from read_tensors((source.tensor for source in sources.values()), column_major_tensors)
        byte_count = sum(array.nbytes for array in arrays.values())
        for tensor in {source.tensor for source in sources.values() if source.is_interleaved}:
            _deinterleave_heads(arrays[tensor], self.config.heads)
            yield byte_count
        shapes = compute_weight_shapes(self.config)
        weights = {name: source.extract_weight(arrays[source.tensor], shapes[name]) for name, source in sources.items()}
        # Only a decoder can reply, but any model can be saved with a chat model's tokenizer.
        vocabulary = (
            self.vocabulary if self.config.family == "decoder" else replace(self.vocabulary, chat_template=None)
        )
        return Model(model_id, self.config, weights, vocabulary, self.references)


def _deinterleave_heads(values: Array, head_count: int) -> None:
    """Reorder the first axis of `values` in place to [q/k/v, head, d_head], so that each weight is a view of it."""
    values[:] = values.reshape(head_count, 3, -1).swapaxes(0, 1).reshape(values.shape)
