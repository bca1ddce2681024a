"""A claim compares a step's figures, as in `after < 0.5 * before`. It is parsed with a pattern and never evaluated."""

import re
from collections.abc import Set
from typing import cast

from streamglass.model import Refusal

from .schemas import ClaimRelation, LessonClaim

NUMBER_PATTERN = r"-?\d{1,20}(?:\.\d{1,20})?"
CLAIM_PATTERN = re.compile(
    r"(?P<left>[a-z]\w*) (?P<relation>==|!=|<|>|~|in) "
    rf"(?:(?P<constant>{NUMBER_PATTERN})|(?:(?P<factor>{NUMBER_PATTERN}) \* )?(?P<right>[a-z]\w*))"
)


def parse_claim(text: str, known_names: Set[str], line: int) -> LessonClaim:
    match = CLAIM_PATTERN.fullmatch(" ".join(text.split()))
    if not match or not {match["left"], match["right"] or match["left"]} <= known_names:
        raise Refusal(
            "lesson_claim",
            "Line {line}: the claim “{claim}” is invalid. Compare one of the step's figures with a number, a figure or "
            "an example, as in: after < 0.5 * before",
            line=line,
            claim=text,
        )
    return {
        "text": text,
        "left": match["left"],
        "relation": cast(ClaimRelation, match["relation"]),
        "right": match["right"],
        "factor": float(match["constant"] or match["factor"] or 1),
    }
