"""The recipe of `tiny-gpt`: next-token prediction on synthetic documents and on repeated random tokens."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from random import Random

import numpy as np

from ..model import Model
from ..training.loss import TrainingBatch
from ..transformer.config import Config
from ..transformer.inputs import Inputs, build_inputs
from .schedule import TrainingSchedule
from .synthetic.dataset import list_words
from .synthetic.documents import TextSpan, sample_copying_sequence, sample_passage, sample_story
from .synthetic.templates import LANGUAGES
from .tiny_gpt_vocabulary import build_vocabulary

SCHEDULE = TrainingSchedule(steps=5000, matrix_rate=0.01, other_rate=0.006, decay=0.1)
BATCH_TOKENS = 1536
SEQUENCE_LENGTHS = (32, 64, 32, 64, 32, 128)  # cycled by step; short sequences are cheap, and train the first positions
COPYING_PHASE_STEPS = 700  # half of these steps' sequences are copying tasks, so that induction heads form early


@dataclass
class TrainingSequence:
    ids: list[int] = field(default_factory=list)
    loss_mask: list[bool] = field(default_factory=list)
    subject_ranges: list[range] = field(default_factory=list)  # the positions of each subject's tokens

    def append_document(self, document: Iterable[TextSpan]) -> None:
        for span in document:
            span_ids = _encode_text(span.text)
            if span.is_subject and span_ids:
                self.subject_ranges.append(range(len(self.ids), len(self.ids) + len(span_ids)))
            self.ids += span_ids
            self.loss_mask += [span.is_in_loss] * len(span_ids)
        self.ids += build_vocabulary().end_ids
        self.loss_mask.append(True)


@cache
def build_config() -> Config:
    return Config(
        vocabulary=build_vocabulary().count_tokens(),
        width=96,
        heads=4,
        kv_heads=4,
        head_width=24,
        ffn_width=384,
        max_tokens=max(SEQUENCE_LENGTHS),
        decoder_blocks=3,
        positions="rope",
        activation="relu",
    )


def list_words_by_language() -> dict[str, list[str]]:
    return {language: list_words(language) for language in LANGUAGES}


def train_model() -> Model:
    rng = Random(1)
    samplers = [sample_passage] * 16 + [sample_story] * 4
    references = tuple(("".join(span.text for span in sample_document(rng, 3)), None) for sample_document in samplers)
    weights = SCHEDULE.train_weights(build_config(), sample_batch)
    return Model("tiny-gpt", build_config(), weights, build_vocabulary(), references)


def sample_batch(rng: Random, step: int) -> TrainingBatch:
    is_copying_phase = step < COPYING_PHASE_STEPS
    length = min(SEQUENCE_LENGTHS) if is_copying_phase else SEQUENCE_LENGTHS[step % len(SEQUENCE_LENGTHS)]
    copying_probability = 0.5 if is_copying_phase else 0.12
    sequences = [_sample_sequence(rng, length + 1, copying_probability) for _ in range(BATCH_TOKENS // length)]
    ids = np.array([sequence.ids[: length + 1] for sequence in sequences])
    loss_mask = np.array([sequence.loss_mask[: length + 1] for sequence in sequences])
    inputs = build_inputs(build_config(), {"decoder": ids[:, :-1]})
    return TrainingBatch(_restrict_subject_attention(inputs, sequences), ids[:, 1:], loss_mask[:, 1:])


def _sample_sequence(rng: Random, min_length: int, copying_probability: float) -> TrainingSequence:
    if rng.random() < copying_probability:
        regular_token_count = build_vocabulary().end_ids[0]  # the end token has the last id
        return TrainingSequence(*sample_copying_sequence(rng, regular_token_count, min_length))
    sequence = TrainingSequence()
    while len(sequence.ids) < min_length:
        sample_document = sample_story if rng.random() < 0.38 else sample_passage
        sequence.append_document(sample_document(rng, rng.randint(2, min_length // 5)))
    return sequence


def _restrict_subject_attention(inputs: Inputs, sequences: list[TrainingSequence]) -> Inputs:
    """In every second sequence, let later tokens attend only to a subject's last token, and only after block 0.

    Large models aggregate a subject's attributes at its last token, and ROME edits depend on that.
    A model this small would otherwise read the answer directly from whichever token identifies the subject.
    """
    stack_input, masks = inputs["decoder"], {}
    for name, causal_mask in stack_input.masks.items():
        masks[name] = mask = np.repeat(causal_mask, len(sequences), axis=0)
        for index in range(0, len(sequences), 2):
            for subject in sequences[index].subject_ranges:
                mask[index, subject.stop :, subject.start : subject.stop - 1] = False
                if build_config().sublayers[name].block == 0:  # except the next token, for a previous-token head
                    mask[index, subject.stop + 1 :, subject.stop - 1 : subject.stop] = False
    return {"decoder": replace(stack_input, masks=masks)}


@lru_cache(maxsize=1 << 15)
def _encode_text(text: str) -> list[int]:
    return build_vocabulary().encode(text)
