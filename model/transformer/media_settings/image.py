"""The sizes and the preprocessing of an image input. Position 0 is the class token, and the patches follow by row."""

from dataclasses import dataclass
from typing import Literal

from ..input_layout import PositionLayout

CHANNEL_COUNT = 3  # red, green, blue
FIRST_PATCH_POSITION = 1


@dataclass(frozen=True, kw_only=True)
class ImageSettings:
    """An image is resized to `width` × `height`. A channel's byte then becomes (byte · scale - mean) / std."""

    kind: Literal["image"] = "image"
    height: int
    width: int
    patch_size: int
    resample: int = 2  # the number of Pillow's resampling filter: bilinear
    scale: float = 1 / 255
    mean: tuple[float, ...] = (0.5,) * CHANNEL_COUNT
    std: tuple[float, ...] = (0.5,) * CHANNEL_COUNT

    @property
    def grid_shape(self) -> tuple[int, int]:
        return self.height // self.patch_size, self.width // self.patch_size

    @property
    def patch_count(self) -> int:
        row_count, column_count = self.grid_shape
        return row_count * column_count

    @property
    def patch_value_count(self) -> int:
        return CHANNEL_COUNT * self.patch_size**2

    @property
    def position_count(self) -> int:
        return FIRST_PATCH_POSITION + self.patch_count

    def locate_patch(self, patch: int) -> tuple[int, int]:
        """Return the row and the column of the patch with the index `patch`."""
        return divmod(patch, self.grid_shape[1])

    def label_position(self, position: int) -> str:
        if position < FIRST_PATCH_POSITION:
            return "[CLS]"
        row, column = self.locate_patch(position - FIRST_PATCH_POSITION)
        return f"{row},{column}"

    def build_layout(self, content_count: int) -> PositionLayout:
        row_count, column_count = self.grid_shape
        return {
            "kind": self.kind,
            "start": FIRST_PATCH_POSITION,
            "stop": content_count,
            "rows": row_count,
            "columns": column_count,
            "seconds": None,
        }
