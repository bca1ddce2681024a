"""The progress reports, the result and the table of `compute_saliency`."""

from collections.abc import Iterator
from typing import Literal, NotRequired, TypedDict

from ...kernels.arrays import JsonVector
from ...summaries.summary import Row
from ...tokenization.words import Word
from ...transformer.stages import Stack
from ..jobs import JobProgress
from ..results import Result

SaliencyMethod = Literal["occlusion", "integrated_gradients"]


class TokenScore(TypedDict):
    stack: Stack
    position: int
    score: float


class SaliencyProgress(JobProgress):
    tokens: NotRequired[list[TokenScore]]  # occlusion only: the final scores since the previous report


class WordScore(Word):
    score: float


class Saliency(TypedDict):
    total: float
    scores: dict[Stack, JsonVector]
    words: dict[Stack, list[WordScore]]
    zeroed: NotRequired[float]  # integrated gradients only: the metric with every token embedding zeroed
    step_count: NotRequired[int]  # integrated gradients only: the number of gradients


class SaliencyResult(Result):
    title, ranking_column = "Saliency", "score"

    def generate_rows(self) -> Iterator[Row]:
        for stack, scores in self["scores"].items():
            for word in self["words"][stack]:
                for position in range(word["start"], word["stop"]):
                    yield {
                        "stack": stack,
                        "position": position,
                        "token": self.token_texts[stack][position],
                        "score": float(scores[position]),
                        "word": word["text"],
                        "word_score": word["score"],
                    }
