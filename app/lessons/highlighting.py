"""Syntax highlighting of Python source, with Pygments."""

from itertools import groupby
from typing import Literal, TypedDict

SyntaxType = Literal["plain", "comment", "string", "keyword"]


class SyntaxToken(TypedDict):
    type: SyntaxType
    text: str


def highlight_python(code: str) -> list[SyntaxToken]:
    """Return tokens whose texts concatenate to `code`. A docstring has the type `comment`."""
    # Pygments is slow to import, and only one endpoint needs it.
    from pygments.lexers.python import PythonLexer  # type: ignore[import-untyped]
    from pygments.token import Comment, Keyword, Operator, String  # type: ignore[import-untyped]

    def classify_token(token: tuple[int, object, str]) -> SyntaxType:
        _, token_type, _ = token
        if token_type in Comment or token_type in String.Doc:
            return "comment"
        if token_type in Keyword or token_type in Operator.Word:
            return "keyword"
        return "string" if token_type in String else "plain"

    return [
        {"type": syntax_type, "text": "".join(text for _, _, text in tokens)}
        for syntax_type, tokens in groupby(PythonLexer().get_tokens_unprocessed(code), classify_token)
    ]
