"""What a learner's progress refers to: the key of each step, and the correct choice of each question."""

import zlib
from typing import TypedDict

from .markup import extract_text
from .schemas import Lesson, LessonStep

KEY_COUNT = 36**4  # SCORM's suspend data stores a key in base 36


class StepOutline(TypedDict):
    key: int
    correct_choice: int | None


def build_outline(lesson: Lesson, *, is_custom: bool) -> list[StepOutline]:
    """A bundled step's key is its index. A custom step's is a hash, so that progress survives an edit of the file."""
    keys: list[int] = []
    for index, step in enumerate(lesson["steps"]):
        key = _hash_step(step) if is_custom else index
        while key in keys:
            key = (key + 1) % KEY_COUNT
        keys.append(key)
    return [
        {"key": key, "correct_choice": next((i for i, choice in enumerate(step["choices"]) if choice["right"]), None)}
        for key, step in zip(keys, lesson["steps"], strict=True)
    ]


def _hash_step(step: LessonStep) -> int:
    texts = [step["title"], *(extract_text(choice["text"]) for choice in step["choices"])]
    return zlib.crc32("\n".join(texts).encode()) % KEY_COUNT
