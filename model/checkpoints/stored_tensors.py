"""The tensors in a directory's safetensors files. They are listed from the headers, and read in chunks.

No file is memory-mapped: overwriting it would change a loaded model, and truncating it would raise SIGBUS.
"""

import math
import os
from collections.abc import Container, Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from ..errors import Refusal
from ..kernels.arrays import Array
from ..kernels.prefault import prefault_pages
from .errors import build_invalid_setting_error
from .files import convert_read_errors, parse_settings, read_json

WEIGHTS_FILENAME = "model.safetensors"
INDEX_FILENAME = "model.safetensors.index.json"
PICKLE_SUFFIXES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
NUMPY_DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}  # a bfloat16 is the upper 16 bits of a float32
CHUNK_ELEMENT_COUNT = 1 << 17  # a chunk stays in the CPU cache while it is checked and transposed
MIN_CHUNK_ROW_COUNT = 128  # fewer rows are slow to transpose
ALIGNMENT_ELEMENT_COUNT = 16  # one cache line
MAX_HEADER_BYTES = 100_000_000  # the limit of the safetensors format


class HeaderEntry(BaseModel):
    dtype: str
    shape: tuple[NonNegativeInt, ...]
    data_offsets: tuple[NonNegativeInt, NonNegativeInt]  # start and stop, from the end of the header


class Header(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, HeaderEntry]  # by tensor name
    file_metadata: dict[str, str] | None = Field(None, alias="__metadata__")


class ShardIndex(BaseModel):
    weight_map: dict[str, str]  # tensor name → filename


@dataclass(frozen=True)
class StoredTensor:
    """A tensor's entry in a safetensors header."""

    name: str
    path: Path
    offset: int  # in bytes, from the start of the file
    dtype: str
    shape: tuple[int, ...]

    def check_dtype_and_shape(self, expected_shape: tuple[int, ...]) -> None:
        if self.dtype not in NUMPY_DTYPES:
            raise Refusal(
                "unsupported_dtype",
                "Tensor {name} has the unsupported dtype {dtype}. Use float32, float16 or bfloat16 weights.",
                name=self.name,
                dtype=self.dtype,
            )
        if self.shape != expected_shape:
            raise Refusal(
                "misshapen_tensor",
                "Tensor {name} has shape {found}, but config.json requires {expected}. "
                "Use the config.json that was saved with the weights.",
                name=self.name,
                found="×".join(map(str, self.shape)),
                expected="×".join(map(str, expected_shape)),
            )


def read_tensors(
    tensors: Iterable[StoredTensor], column_major_tensors: Container[StoredTensor]
) -> Generator[int, None, dict[StoredTensor, Array]]:
    """Return each of `tensors` as float32. After each chunk, yield the bytes of all values converted so far.

    The arrays share one allocation, so freeing a model returns its memory to the operating system in one piece.
    """
    starts, element_count = {}, 0
    for tensor in dict.fromkeys(tensors):
        starts[tensor] = element_count
        element_count += math.ceil(math.prod(tensor.shape) / ALIGNMENT_ELEMENT_COUNT) * ALIGNMENT_ELEMENT_COUNT
    buffer, arrays, byte_count = np.empty(element_count, np.float32), {}, 0
    with prefault_pages(buffer):
        for tensor, start in starts.items():
            elements = buffer[start : start + math.prod(tensor.shape)]
            is_column_major = tensor in column_major_tensors
            arrays[tensor] = elements.reshape(tensor.shape, order="F" if is_column_major else "C")
            for rows, chunk in _read_chunks(tensor):
                if not (np.isfinite(chunk.min()) and np.isfinite(chunk.max())):
                    raise Refusal(
                        "non_finite_tensor",
                        "Tensor {name} contains NaN or infinity. Use another copy of the checkpoint.",
                        name=tensor.name,
                    )
                arrays[tensor][rows] = _copy_with_row_padding(chunk) if is_column_major else chunk
                byte_count += chunk.nbytes
                yield byte_count
    return arrays


def _copy_with_row_padding(matrix: Array) -> Array:
    """Rows that are a multiple of 4 KB apart compete for one cache set, which halves the speed of a transposition."""
    row_count, column_count = matrix.shape
    padded = np.empty((row_count, column_count + ALIGNMENT_ELEMENT_COUNT), matrix.dtype)[:, :column_count]
    padded[:] = matrix
    return padded


def _read_chunks(tensor: StoredTensor) -> Iterator[tuple[slice, Array]]:
    """Yield consecutive slices of the first axis, with their values as float32. The next chunk overwrites them."""
    row_count, *row_shape = tensor.shape
    chunk_row_count = max(MIN_CHUNK_ROW_COUNT, CHUNK_ELEMENT_COUNT // math.prod(row_shape))
    buffer = np.empty((min(chunk_row_count, row_count), *row_shape), NUMPY_DTYPES[tensor.dtype])
    with convert_read_errors(tensor.path), tensor.path.open("rb") as file:
        file.seek(tensor.offset)
        for start in range(0, row_count, chunk_row_count):
            chunk = buffer[: row_count - start]
            if file.readinto(chunk.data) != chunk.nbytes:
                raise ValueError(f"the file ends inside tensor {tensor.name}")
            if tensor.dtype == "BF16":
                chunk = np.left_shift(chunk, 16, dtype=np.uint32).view(np.float32)
            yield slice(start, start + len(chunk)), chunk.astype(np.float32, copy=False)


def have_equal_values(first: StoredTensor, second: StoredTensor) -> bool:
    """Compare two tensors. If their first chunks differ, as they almost always do unless equal, no more is read."""
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    chunk_pairs = zip(_read_chunks(first), _read_chunks(second), strict=True)
    return all(np.array_equal(first_chunk, second_chunk) for (_, first_chunk), (_, second_chunk) in chunk_pairs)


def list_stored_tensors(directory: Path) -> dict[str, StoredTensor]:
    return {tensor.name: tensor for path in _find_weight_files(directory) for tensor in _read_header(path)}


def _find_weight_files(directory: Path) -> list[Path]:
    weights_path, index_path = directory / WEIGHTS_FILENAME, directory / INDEX_FILENAME
    if weights_path.exists():
        return [weights_path]
    if index_path.exists():
        return [directory / shard_name for shard_name in list_shard_names(read_json(index_path))]
    reject_pickle_files(directory.glob("*model*"))
    return [weights_path]  # reading it raises the error for a missing file


def list_shard_names(index: dict[str, Any]) -> list[str]:
    """`index` is the content of `INDEX_FILENAME`."""
    shard_names = sorted(set(parse_settings(ShardIndex, index, INDEX_FILENAME).weight_map.values()))
    for shard_name in shard_names:
        # The name is checked, not the resolved path: every file in the Hugging Face cache is a symbolic link.
        if shard_name in ("", "..") or Path(shard_name).name != shard_name:
            reason = f"{shard_name} is not a file in this directory"
            raise build_invalid_setting_error("weight_map", reason, INDEX_FILENAME)
    return shard_names


def reject_pickle_files(paths: Iterable[Path]) -> None:
    for path in sorted(paths):
        if path.suffix in PICKLE_SUFFIXES:
            raise Refusal(
                "pickle_only",
                "The only weights are in {file}, a pickle file, which can execute code when it is loaded. "
                "Convert it to safetensors.",
                file=path.name,
            )


def _read_header(path: Path) -> list[StoredTensor]:
    """The safetensors library is not used, because it memory-maps the file and does not expose the offsets."""
    with convert_read_errors(path), path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(8), "little")
        data_start = 8 + header_bytes
        data_bytes = os.fstat(file.fileno()).st_size - data_start
        if data_bytes < 0 or header_bytes > MAX_HEADER_BYTES:
            raise ValueError("the header is incomplete or too large")
        try:
            entries = Header.model_validate_json(file.read(header_bytes), strict=True).__pydantic_extra__
        except ValidationError:
            raise ValueError("the header is not in the safetensors format") from None
        _check_data_offsets(entries.values(), data_bytes)
    return [
        StoredTensor(name, path, data_start + entry.data_offsets[0], entry.dtype, entry.shape)
        for name, entry in entries.items()
    ]


def _check_data_offsets(entries: Iterable[HeaderEntry], data_bytes: int) -> None:
    """Raise unless `entries` cover exactly `data_bytes`, with no gap or overlap."""
    expected_start = 0
    for entry in sorted(entries, key=lambda entry: entry.data_offsets):
        start, stop = entry.data_offsets
        dtype = NUMPY_DTYPES.get(entry.dtype)  # a tensor of any other dtype is never read
        has_valid_size = stop - start == math.prod(entry.shape) * np.dtype(dtype).itemsize if dtype else stop >= start
        if start != expected_start or not has_valid_size:
            raise ValueError("the header has invalid data offsets")
        expected_start = stop
    if expected_start != data_bytes:
        raise ValueError(f"the header describes {expected_start} bytes of data, and the file has {data_bytes}")
