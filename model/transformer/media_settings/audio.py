"""The sizes of a speech model's input. The fields are JSON keys."""

from dataclasses import dataclass
from typing import Literal

from ..input_layout import PositionLayout

KERNEL_SIZE = 3  # the number of consecutive rows that each convolution reads
FRAMES_PER_POSITION = 2  # the stride of the second convolution


@dataclass(frozen=True, kw_only=True)
class AudioSettings:
    kind: Literal["audio"] = "audio"
    position_count: int = 1500
    mel_bins: int = 80
    sample_rate: int = 16000
    window_length: int = 400  # the samples of one frame of the spectrogram
    hop_length: int = 160  # the samples between the starts of two frames
    languages: tuple[str, ...] = ()  # the codes that an experiment's `language` accepts
    alignment_heads: tuple[tuple[int, int], ...] = ()  # (block, head) of the cross-attention heads that follow time

    @property
    def frame_count(self) -> int:
        return self.position_count * FRAMES_PER_POSITION

    @property
    def position_length(self) -> int:
        """The number of samples between two positions."""
        return self.hop_length * FRAMES_PER_POSITION

    @property
    def position_seconds(self) -> float:
        return self.position_length / self.sample_rate

    @property
    def max_seconds(self) -> int:
        return self.position_count * self.position_length // self.sample_rate

    def label_position(self, position: int) -> str:
        return f"{position * self.position_seconds:.2f}s"

    def build_layout(self, content_count: int) -> PositionLayout:
        return {
            "kind": self.kind,
            "start": 0,
            "stop": content_count,
            "rows": 1,
            "columns": self.position_count,
            "seconds": self.position_seconds,
        }
