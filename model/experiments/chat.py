"""The input of an experiment with `chat`: its text after the model's template, and the origin of each token."""

from ..errors import LimitExceededError, Refusal
from ..tokenization.chat.template import ChatTemplate, Message
from ..tokenization.vocabulary import TokenRole, Vocabulary, normalize_text
from .schemas import Chat

MAX_HISTORY_LENGTH = 64


def list_messages(chat: Chat, text: str) -> tuple[Message, ...]:
    """Return the system message, the history, and `text` as the user's last message."""
    if len(chat.history) > MAX_HISTORY_LENGTH:
        raise LimitExceededError(
            "too_many_messages",
            "The chat's history has {count} messages, and the limit is {limit}. Remove the earliest.",
            count=len(chat.history),
            limit=MAX_HISTORY_LENGTH,
        )
    system_messages = [] if chat.system is None else [Message("system", chat.system)]
    messages = [*system_messages, *(Message(item.role, item.content) for item in chat.history), Message("user", text)]
    return tuple(Message(role, normalize_text(content)) for role, content in messages)


def render_chat(vocabulary: Vocabulary, chat: Chat, text: str) -> str:
    """Return the text that the model reads. It includes any start token, so the tokenizer must not add one."""
    return _get_template(vocabulary).render_messages(list_messages(chat, text))


def list_token_roles(vocabulary: Vocabulary, chat: Chat, text: str) -> list[TokenRole]:
    """Return the role of the message that each token overlaps, or "template". Empty if that cannot be determined."""
    message_spans = _get_template(vocabulary).locate_messages(list_messages(chat, text))
    if message_spans is None:
        return []
    rendered_text = render_chat(vocabulary, chat, text)
    character_roles: list[TokenRole] = ["template"] * len(rendered_text)
    for role, start, stop in message_spans:
        character_roles[start:stop] = [role] * (stop - start)
    # A tokenizer may trim a whitespace token's span to nothing.
    return [
        next((role for role in character_roles[min(start, stop - 1) : stop] if role != "template"), "template")
        for start, stop in vocabulary.list_token_spans(rendered_text)
    ]


def _get_template(vocabulary: Vocabulary) -> ChatTemplate:
    if vocabulary.chat_template is None:
        raise Refusal("no_chat_template", "This model has no chat template. Omit “chat”, or choose a chat model.")
    return vocabulary.chat_template
