"""Markdown parsing, and the conversion of its syntax tree to translated markup trees."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from streamglass.model.errors import LimitExceededError, Refusal

from .limits import MAX_NESTING_DEPTH, build_nesting_error
from .markup import MarkupElement, MarkupNode, convert_latex, create_element

# Receives a message, its line number and its gettext context. The Babel extractor passes one that records them.
type Translator = Callable[[str, int, str | None], str]

MAX_BLOCK_TOKEN_COUNT = 50_000
# Without the rule `text_join`, an escaped character remains a separate token.
MARKDOWN_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["image", "text_join"])


class BoundedTokenList(list[Token]):
    """Stops the block parser at `MAX_BLOCK_TOKEN_COUNT`. It pads short table rows, so 1 KB can give 65,000 cells."""

    def append(self, token: Token) -> None:
        if len(self) >= MAX_BLOCK_TOKEN_COUNT:
            raise LimitExceededError(
                "lesson_elements",
                "Line {line}: the lesson has too many paragraphs, list items and table cells. Split it.",
                line=next(previous.map[0] + 1 for previous in reversed(self) if previous.map),
            )
        super().append(token)


def skip_translation(message: str, line: int, context: str | None) -> str:
    return message


def split_sections(text: str) -> list[list[SyntaxTreeNode]]:
    """Parse `text`, and return the nodes before the first `##` heading, then each such heading with its content."""
    sections: list[list[SyntaxTreeNode]] = [[]]
    tokens = BoundedTokenList()  # only blocks: `render_inline` parses their content after translation
    MARKDOWN_PARSER.block.parse(text.replace("\0", "\N{REPLACEMENT CHARACTER}"), MARKDOWN_PARSER, {}, tokens)
    for node in SyntaxTreeNode(tokens).children:
        if node.tag == "h2":
            sections.append([])
        sections[-1].append(node)
    return sections


def get_line_number(node: SyntaxTreeNode) -> int:
    """Return the 1-based line of `node`, or of its nearest ancestor that has one."""
    if node.map:
        return node.map[0] + 1
    return get_line_number(node.parent) if node.parent and not node.parent.is_root else 1


def build_unknown_name_error(name: str, known_names: Collection[str], line: int) -> Refusal:
    return Refusal(
        "lesson_name",
        "Line {line}: the name “{name}” is not defined. Use one of: {known}.",
        line=line,
        name=name,
        known=sorted(known_names) or ["–"],
    )


def _is_text_continued(node: SyntaxTreeNode) -> bool:
    """Whether the text after `node` joins its string. The page substitutes `{name}` only within one string."""
    return node.type == "text" or (node.type == "text_special" and node.markup != r"\{")


@dataclass(frozen=True)
class MarkdownRenderer:
    """A `term:` link must name one of `term_ids`, and a `try:` link one of `try_names`."""

    translate: Translator
    term_ids: Collection[str] = ()
    try_names: Collection[str] = ()

    def render_blocks(self, nodes: Iterable[SyntaxTreeNode]) -> list[MarkupNode]:
        return [rendered for node in nodes for rendered in self._render_block(node)]

    def render_inline(self, source: str, line: int) -> list[MarkupNode]:
        """Translate and render one paragraph, which is one gettext message regardless of its line breaks."""
        message = re.sub(r"(?<!\s)\s*\n\s*", " ", source)  # the lookbehind keeps a whitespace run linear
        has_words = re.search(r"[^\W\d]{2}", re.sub(r"\{\w+\}", "", message))
        tokens = MARKDOWN_PARSER.parseInline(self.translate(message, line, None) if has_words else message)
        depths = accumulate(token.nesting for root in tokens for token in root.children or ())
        if max(depths, default=0) > MAX_NESTING_DEPTH:
            raise build_nesting_error(line)
        return [rendered for root in SyntaxTreeNode(tokens).children for rendered in self._render_spans(root, line)]

    def _render_block(self, node: SyntaxTreeNode) -> list[MarkupNode]:
        if node.type == "inline":
            return self.render_inline(node.content, get_line_number(node))
        if node.type == "fence" and node.info.strip() == "math":
            equation = convert_latex(node.content, get_line_number(node))
            return [create_element("div", [equation], **{"class": "equation"})]
        if node.type in ("fence", "code_block"):
            return [create_element("pre", [node.content])]
        if node.hidden:  # the paragraph in an item of a tight list
            return self.render_blocks(node.children)
        return [create_element("h3" if node.type == "heading" else node.tag, self.render_blocks(node.children))]

    def _render_spans(self, parent: SyntaxTreeNode, line: int) -> list[MarkupNode]:
        spans: list[MarkupNode] = []
        for previous_node, node in pairwise([parent, *parent.children]):
            match node.type:
                case "link":
                    spans.append(self._render_link(str(node.attrs["href"]), self._render_spans(node, line), line))
                case "em" | "strong":
                    spans.append(create_element(node.tag, self._render_spans(node, line)))
                case "code_inline":
                    spans.append(create_element("code", [node.content]))
                case _ if _is_text_continued(previous_node):
                    spans[-1] = f"{spans[-1]}{node.content}"
                case _:
                    spans.append(node.content)
        return spans

    def _render_link(self, url: str, children: list[MarkupNode], line: int) -> MarkupElement:
        scheme, _, name = url.partition(":")
        if scheme in ("http", "https"):
            return create_element("a", children, href=url, rel="noopener noreferrer")
        if scheme not in ("term", "try"):
            return create_element("span", children)
        known_names = self.term_ids if scheme == "term" else self.try_names
        if name not in known_names:
            raise build_unknown_name_error(name, known_names, line)
        return create_element(scheme, children, name=name)
