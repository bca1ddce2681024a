"""The recipe of `tiny-chat`: `tiny-gpt` with three role tokens, fine-tuned on conversations."""

from dataclasses import replace
from functools import cache
from random import Random

import numpy as np

from ..checkpoints.loader import load_checkpoint
from ..model import Model
from ..registry.builtin.pretrained import get_checkpoint_directory
from ..tokenization.builders import extend_tokenizer
from ..tokenization.chat.template import ChatTemplate
from ..tokenization.vocabulary import Vocabulary
from ..training.loss import TrainingBatch
from ..transformer.config import Config
from ..transformer.inputs import build_inputs, pad_sequences
from . import tiny_gpt
from .schedule import TrainingSchedule
from .synthetic.conversations import sample_conversation
from .synthetic.documents import sample_passage
from .tiny_gpt_vocabulary import END_TOKEN

SCHEDULE = TrainingSchedule(steps=600, matrix_rate=0.003, other_rate=0.002, decay=0.0)
CONVERSATION_COUNT = 20  # per batch
PASSAGE_COUNT = 8  # per batch: pretraining text, so that the model does not forget it
MAX_PASSAGE_TOKENS = 24
ROLE_TOKENS = ("<|system|>", "<|user|>", "<|assistant|>")
CHAT_TEMPLATE = ChatTemplate(
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}",
    (("eos_token", END_TOKEN),),
)

list_words_by_language = tiny_gpt.list_words_by_language


@cache
def load_base_model() -> Model:
    return load_checkpoint(get_checkpoint_directory("tiny-gpt"), "tiny-gpt")


@cache
def build_vocabulary() -> Vocabulary:
    base_vocabulary = load_base_model().vocabulary
    tokenizer = extend_tokenizer(base_vocabulary.tokenizer, ROLE_TOKENS)
    return replace(base_vocabulary, tokenizer=tokenizer, chat_template=CHAT_TEMPLATE)


@cache
def build_config() -> Config:
    return replace(load_base_model().config, vocabulary=build_vocabulary().count_tokens())


def train_model() -> Model:
    """The embedding matrix, which is also the unembedding, gets a random row for each role token."""
    base_model, rng = load_base_model(), np.random.default_rng(SCHEDULE.seed)
    embeddings = base_model.weights["embed.token"]
    new_rows = rng.normal(0, embeddings.std(), (len(ROLE_TOKENS), embeddings.shape[1])).astype(np.float32)
    initial_weights = {**base_model.weights, "embed.token": np.concatenate([embeddings, new_rows])}
    weights = SCHEDULE.train_weights(build_config(), sample_batch, initial_weights)
    return Model("tiny-chat", build_config(), weights, build_vocabulary(), base_model.references)


def sample_batch(rng: Random, step: int) -> TrainingBatch:
    sequences = [_sample_conversation_sequence(rng) for _ in range(CONVERSATION_COUNT)]
    for _ in range(PASSAGE_COUNT):
        passage = tiny_gpt.TrainingSequence()
        passage.append_document(sample_passage(rng, 5))
        sequences.append(
            tiny_gpt.TrainingSequence(passage.ids[:MAX_PASSAGE_TOKENS], passage.loss_mask[:MAX_PASSAGE_TOKENS])
        )
    ids, _ = pad_sequences([sequence.ids for sequence in sequences])
    loss_mask, is_token = pad_sequences([[int(flag) for flag in sequence.loss_mask] for sequence in sequences])
    inputs = build_inputs(build_config(), {"decoder": ids[:, :-1]})  # causal attention never reads the padding
    return TrainingBatch(inputs, ids[:, 1:], (is_token & (loss_mask > 0))[:, 1:])


def _sample_conversation_sequence(rng: Random) -> tiny_gpt.TrainingSequence:
    """The loss covers only the assistant's messages, with their end tokens."""
    sequence, vocabulary = tiny_gpt.TrainingSequence(), build_vocabulary()
    for role, content in sample_conversation(rng):
        role_id, *content_ids = vocabulary.encode(f"<|{role}|>{content}{END_TOKEN}")
        sequence.ids += [role_id, *content_ids]
        sequence.loss_mask += [False] + [role == "assistant"] * len(content_ids)
    return sequence
