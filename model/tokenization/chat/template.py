"""A chat template, and where each message is in its output."""

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from ...errors import Refusal

MAX_REASON_CHARACTERS = 200
# Unicode reserves these noncharacters for a program's internal use. The message's index is between them.
MARKER_START, MARKER_END = "\ufdd0", "\ufdd1"
MARKER_PATTERN = re.compile(f"{MARKER_START}([0-9]{{1,4}}){MARKER_END}")

MessageRole = Literal["system", "user", "assistant"]


class Message(NamedTuple):
    role: MessageRole
    content: str


class MessageSpan(NamedTuple):
    role: MessageRole
    start: int  # in characters
    stop: int


@dataclass(frozen=True)
class ChatTemplate:
    source: str  # in Jinja
    special_tokens: tuple[tuple[str, str], ...] = ()  # its variables, such as ("bos_token", "<s>")

    def render_messages(self, messages: tuple[Message, ...]) -> str:
        """Return the text of `messages`, followed by the generation prompt, which starts the assistant's turn."""
        return _render_messages(self, messages)

    def locate_messages(self, messages: tuple[Message, ...]) -> list[MessageSpan] | None:
        """Return the spans of the rendered text that come from `messages`, or None if they cannot be determined.

        Searching for a message would find "user" in the template's own text. So it is rendered again with a marker
        after each message. A template may trim a message, omit its start or repeat it.
        """
        text = self.render_messages(messages)
        marked_messages = tuple(_append_marker(message, index) for index, message in enumerate(messages))
        try:
            first_piece, *parts = MARKER_PATTERN.split(self.render_messages(marked_messages))
        except Refusal:
            return None
        indices, pieces = [int(index) for index in parts[::2]], parts[1::2]
        if first_piece + "".join(pieces) != text or max(indices, default=0) >= len(messages):
            return None
        spans, offset = [], 0
        for index, before, after in zip(indices, [first_piece, *pieces], pieces, strict=False):
            role, content = messages[index]
            body, offset = content.rstrip(), offset + len(before)
            start = offset - _count_common_characters(before[::-1], body[::-1])
            spans.append(MessageSpan(role, start, offset + _count_common_characters(after, content[len(body) :])))
        return spans


def _append_marker(message: Message, index: int) -> Message:
    """The marker precedes any final whitespace, so that a template still trims that."""
    body = message.content.rstrip()
    marker = f"{MARKER_START}{index}{MARKER_END}" if body else ""
    return message._replace(content=body + marker + message.content[len(body) :])


def _count_common_characters(text: str, other_text: str) -> int:
    return len(os.path.commonprefix([text, other_text]))  # noqa: RUF071 - texts, not paths


@lru_cache(maxsize=32)
def _render_messages(template: ChatTemplate, messages: tuple[Message, ...]) -> str:
    from .sandbox import MessagesRejectedError, render_template  # Jinja is slow to import in a browser

    variables = {
        **dict(template.special_tokens),
        "messages": [message._asdict() for message in messages],
        "add_generation_prompt": True,
        "tools": None,
        "documents": None,
    }
    try:
        text = render_template(template.source, variables)
        text.encode()  # a string literal can hold an unpaired surrogate
    except MessagesRejectedError as error:
        raise Refusal(
            "chat_rejected",
            "This model's chat template rejects these messages: {reason}",
            reason=_format_reason(error),
        ) from None
    except Exception as error:  # a template is a program, and can raise any exception
        raise Refusal(
            "broken_chat_template",
            "This model's chat template cannot be rendered ({reason}). Run the text without it.",
            reason=_format_reason(error),
        ) from None
    return text


def _format_reason(error: Exception) -> str:
    return (str(error) or type(error).__name__)[:MAX_REASON_CHARACTERS].encode(errors="replace").decode()
