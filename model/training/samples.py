"""Sample training texts: short stories in four languages, generated from sentences that a language model wrote.

Each file in `tales/` is a grammar with roles (`cast`) and scenes. A story samples one value per role and one template
per scene. `{hero}` is the first form of that role's value and `{hero[1]}` the second, for grammatical agreement.
A name recurs throughout its story, a long-range dependency that a transformer can learn and an n-gram model cannot.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any, Literal

SampleLanguage = Literal["en", "es", "ca", "zh"]

STORY_COUNT = 400


@dataclass(frozen=True)
class SampleText:
    title: str
    text: str


@cache
def generate_sample_text(language: SampleLanguage) -> SampleText:
    grammar = tomllib.loads((files(__package__) / "tales" / f"{language}.toml").read_text("utf-8"))
    rng = Random(0)
    return SampleText(grammar["title"], "\n\n".join(_generate_story(grammar, rng) for _ in range(STORY_COUNT)) + "\n")


def _generate_story(grammar: dict[str, Any], rng: Random) -> str:
    forms_by_role = {role: rng.choice(values).split("|") for role, values in grammar["cast"].items()}
    scenes = [rng.choice(templates) for templates in grammar["scenes"]]
    template = re.sub(" *\n *", "\n", grammar["space"].join(filter(None, scenes)))
    return re.sub(r"\{(\w+)(?:\[(\d)\])?\}", lambda match: forms_by_role[match[1]][int(match[2] or 0)], template)
