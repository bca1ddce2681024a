"""Validation of an experiment's texts, and their encoding as token ids."""

from collections.abc import Mapping

from ..errors import LimitExceededError, Refusal, build_unsupported_field_error, check_index
from ..media.files import list_samples, resolve_media
from ..media.positions import MediaPositions
from ..tokenization.vocabulary import Token, Vocabulary
from ..transformer.config import Config
from ..transformer.stages import Stack
from .chat import list_messages, render_chat
from .language import check_language, list_forced_ids
from .schemas import Chat, Experiment

MAX_TEXT_BYTES = 32 * 1024

type TokenIds = Mapping[Stack, list[int]]


def encode_experiment(experiment: Experiment, config: Config, vocabulary: Vocabulary, max_tokens: int) -> TokenIds:
    """Return the input ids of each stack. Raise if a stack of tokens would have more than `max_tokens`."""
    source_ids = _encode_source(experiment, config, vocabulary)
    if experiment.target is not None and config.family != "encoder-decoder":
        raise build_unsupported_field_error("target")
    if experiment.continuation and config.family == "encoder":
        raise build_unsupported_field_error("continuation")
    check_text(experiment.target or "")
    check_language(vocabulary, experiment)

    token_ids: dict[Stack, list[int]] = {config.stacks[0]: source_ids}
    if config.family == "encoder-decoder":
        token_ids["decoder"] = _encode_decoder_input(vocabulary, experiment.target or "", experiment.language)
    if experiment.continuation:
        token_ids["decoder"] += experiment.continuation
    for stack_ids in (token_ids[stack] for stack in config.token_stacks):
        check_token_count(len(stack_ids), max_tokens)
        for token_id in stack_ids:
            check_index("token", token_id, config.vocabulary)
    return token_ids


def count_tokens(token_ids: TokenIds) -> dict[Stack, int]:
    return {stack: len(ids) for stack, ids in token_ids.items()}


def count_longest_text(token_ids: TokenIds) -> int:
    """Return the length of the longest stack that reads tokens. The length of a stack that reads media is fixed."""
    return max((len(ids) for ids in token_ids.values() if not isinstance(ids, MediaPositions)), default=0)


def label_input(vocabulary: Vocabulary, ids: list[int]) -> list[Token]:
    """Return the label of each position of one stack: its token, or its location in the media."""
    return ids.label_positions() if isinstance(ids, MediaPositions) else vocabulary.label_tokens(ids)


def find_media_positions(token_ids: TokenIds) -> MediaPositions | None:
    return next((ids for ids in token_ids.values() if isinstance(ids, MediaPositions)), None)


def check_text(text: str, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return `text`, or raise if it is not encodable as UTF-8 in at most `max_bytes`."""
    try:
        byte_count = len(text.encode())
    except UnicodeEncodeError:
        raise Refusal(
            "broken_text", "The text contains an unpaired UTF-16 surrogate. Delete that character or type it again."
        ) from None
    if byte_count > max_bytes:
        raise LimitExceededError(
            "text_too_long",
            "The text has {size} bytes, and the limit is {limit}. Shorten it.",
            size=byte_count,
            limit=max_bytes,
        )
    return text


def check_token_count(token_count: int, max_tokens: int) -> None:
    if token_count > max_tokens:
        raise LimitExceededError(
            "too_many_tokens",
            "The sequence has {tokens} tokens, and the limit is {limit}. Use fewer tokens.",
            tokens=token_count,
            limit=max_tokens,
        )


def _encode_source(experiment: Experiment, config: Config, vocabulary: Vocabulary) -> list[int]:
    """Return the input of the first stack."""
    if config.media:
        if experiment.media is None:
            raise Refusal(
                "needs_media",
                "This model reads a picture or sound, not text. Set “media” to an upload's id or to a sample: {names}.",
                names=[sample.name for sample in list_samples(config.media.kind)],
            )
        if experiment.text or experiment.chat:
            raise build_unsupported_field_error("text" if experiment.text else "chat")
        return MediaPositions(resolve_media(experiment.media, config.media.kind), config.media)
    if experiment.media is not None:
        raise build_unsupported_field_error("media")
    if not (ids := _encode_text(vocabulary, check_text(experiment.text), experiment.chat)):
        raise Refusal("empty_text", "The text is empty. Type at least one word.")
    return ids


def _encode_text(vocabulary: Vocabulary, text: str, chat: Chat | None) -> list[int]:
    if chat is None or not text:
        return vocabulary.encode(text)
    check_text("".join(message.content for message in list_messages(chat, text)))
    return vocabulary.encode(render_chat(vocabulary, chat, text), add_special_tokens=False)


def _encode_decoder_input(vocabulary: Vocabulary, target: str, language: str | None) -> list[int]:
    """Return `target` shifted right: after the start token and any other forced tokens, and with no end token."""
    ids = vocabulary.encode(target, add_special_tokens=False)
    if ids and ids[-1] in vocabulary.end_ids:
        ids = ids[:-1]
    return ids if ids[:1] == [vocabulary.decoder_start_id] else list_forced_ids(vocabulary, language) + ids


def locate_prediction(token_ids: TokenIds, vocabulary: Vocabulary) -> int | None:
    """Return the last decoder position, or with no decoder that of the first mask token, if there is one."""
    if "decoder" in token_ids:
        return len(token_ids["decoder"]) - 1
    ids, mask_id = token_ids["encoder"], vocabulary.mask_id
    return ids.index(mask_id) if mask_id is not None and mask_id in ids else None
