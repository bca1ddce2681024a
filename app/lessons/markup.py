"""Markup trees. The page builds DOM nodes from them, and never parses HTML."""

import html
import re
from collections.abc import Iterable
from typing import TypedDict
from xml.etree.ElementTree import Element as XmlElement

from streamglass.model import Refusal

from .limits import MAX_NESTING_DEPTH, build_nesting_error

MAX_LATEX_CHARACTERS = 600
MACRO_DEFINITION_PATTERN = re.compile(r"\\(def|new|Declare)")  # a macro can expand without bound
MATHML_ATTRIBUTES = {"display", "mathvariant", "stretchy", "fence", "form", "width", "accent", "linethickness"}


class MarkupElement(TypedDict):
    """An HTML or MathML element, or a `term` or `try` link."""

    tag: str
    props: dict[str, str]
    children: list[MarkupElement | str]


MarkupNode = MarkupElement | str


def create_element(tag: str, children: Iterable[MarkupNode] = (), **props: str) -> MarkupElement:
    return {"tag": tag, "props": props, "children": list(children)}


def extract_text(nodes: Iterable[MarkupNode]) -> str:
    return "".join(node if isinstance(node, str) else extract_text(node["children"]) for node in nodes)


def convert_latex(latex: str, line: int = 1) -> MarkupElement:
    """Return `latex` as a MathML tree. An error reports `line`."""
    from latex2mathml.converter import convert_to_element  # slow to import, and most requests do not need it

    error = Refusal(
        "lesson_equation",
        "Line {line}: the LaTeX equation is invalid. Balance its braces, define no macros, and use at most {limit} "
        "characters.",
        line=line,
        limit=MAX_LATEX_CHARACTERS,
    )
    if len(latex) > MAX_LATEX_CHARACTERS or MACRO_DEFINITION_PATTERN.search(latex):
        raise error
    try:
        root = convert_to_element(latex, display="block")
    except Exception:  # latex2mathml's exceptions have no common base class
        raise error from None
    return _convert_xml_element(root, line)


def _convert_xml_element(element: XmlElement, line: int, depth: int = 0) -> MarkupElement:
    if depth > MAX_NESTING_DEPTH:
        raise build_nesting_error(line)
    props = {name: value for name, value in element.attrib.items() if name in MATHML_ATTRIBUTES}
    children = [_convert_xml_element(child, line, depth + 1) for child in element]
    return create_element(element.tag, [html.unescape(element.text or ""), *children], **props)
