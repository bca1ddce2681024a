"""Seeded property tests of the lesson parser and writer. `LESSON_FUZZ_EXAMPLES=20000` runs them for longer."""

import json
import os
import re
import time
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamglass.app.api.dispatch import dispatch_request
from streamglass.app.lessons.course import find_lesson_files
from streamglass.app.lessons.markup import extract_text
from tests.app.helpers import LESSON_EXPERIMENT, LESSON_V1_PATH

EXAMPLE_COUNT = int(os.environ.get("LESSON_FUZZ_EXAMPLES", "120"))
MAX_CPU_SECONDS = 20  # The slowest known file takes a quarter of this. A quadratic pass over 200 KB takes minutes.
FIXTURE_SOURCE = LESSON_V1_PATH.read_text("utf-8")  # It defines `$source` and `$open_block`.
SOURCES = [FIXTURE_SOURCE, *(path.read_text("utf-8") for path in find_lesson_files().values())]
HEADER = "# T\n\n```lesson\nformat: 1\nrun: {model: lesson, text: la}\nnames: {a: [[b]]}\n```\n\n## S\n\n"

TEXT_FRAGMENTS = [
    *" \t\n\r\0\x85\xa0\u2003\u2028\u202f\u200b\u3000\ufeff\u0301\u0303\u0338\u212b\u1100\u1161\\\"'`$#:-=<{}n猫🙂",
    *["\r\n", "$source", "$open_block", "$$", "{source}", "```", "\n```\n", "## ", "---", "<<", ": ", " #", "&a", "*a"],
    *["null", "~", "off", "True", "1e3", "0x1f", "0o7", "1_0", "1:30", ".nan", "2027-01-07", "!!str", "&amp;", "1."],
]
EXTREME_SCALARS = [
    *[str(2**64), str(-(2**63) - 1), "9" * 5000, "0x" + "f" * 5000, "1:" * 500 + "1.5", "1.0e+999", ".inf", "null"],
    *['"\\ud800"', '"\\UFFFFFFFF"', '"\\0"', "&#xD800;", "&#99999999;", "[]", "{}", "? [a]", "<<: 1", "=", "$a"],
    *(f"!!{tag} {value}" for tag in ("bool", "int", "float", "timestamp", "binary", "set") for value in ("x", '""')),
]
# Each construct is an opening and a closing string, which are repeated around a word.
MARKDOWN_CONSTRUCTS = [
    *[("*", "*"), ("_", "_"), ("*a ", " a*"), ("**a _b ", " b_ a**"), ("`", "`"), ("`a``", ""), ("[", "]")],
    *[("[", "](term:belt)"), ("[a](", ")"), ("[a](<", ""), ("<", ">"), ("<http://a", ">"), ("&", ";"), ("\\", "")],
    *[("> ", ""), ("- ", ""), ("1. ", ""), ("- [x] ", ""), ("#", "#"), ("{", "}"), ("a ", " "), ("", " "), ("\t", "")],
    *[("> a\n\n", ""), ("> a\n", "\nb"), ("- [ ] a\n", ""), ("[a]: b\n", "[a]"), ("[a\n", "")],
    *[("```math\nx\n```\n", ""), ("\u0301\u0316", ""), ("\\*", ""), ("[a]: b '\n", "")],
    *[("![", "]"), ("|a", "\n|-"), ("a\n", "\n=")],
]  # fmt: skip
YAML_CONSTRUCTS = [
    *[("[", "]"), ("{a: ", "}"), ("- ", ""), ("? ", ""), ("{<<: ", "}"), ("[$a, ", "]"), ("$a", ""), ("1:", "")],
    *[("!!seq [", "]"), ("&a ", ""), ('"', '"'), ("- a\n  ", ""), ("9", "9")],
]
LATEX_CONSTRUCTS = [
    *[("{", "}"), ("x^{", "}"), ("x_", ""), ("\\frac{", "}{}"), ("\\sqrt", ""), ("\\sqrt[", "]x"), ("\\hat", "")],
    *[("\\left(", "\\right)"), ("\\text{", "}"), ("\\begin{matrix}", "\\end{matrix}"), ("'", ""), ("\\not", "")],
    *[("{a\\over", "}"), ("\\bf", ""), ("\\color{red}", ""), ("\\pmod", ""), ("\\unicode{xD800}", "")],
    *[('\\char"D800', ""), ("\\hspace{9", "9em}")],
]  # fmt: skip
NESTING_CASES = [
    *(("%s", *construct) for construct in MARKDOWN_CONSTRUCTS),
    *(("```scene\nselect:\n a:\n  %s\n```", *construct) for construct in YAML_CONSTRUCTS),
    *(("```math\n%s\n```", *construct) for construct in LATEX_CONSTRUCTS),
]

texts = st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.characters(codec="utf-8"), max_size=8).map("".join)
unrestricted_texts = texts | st.text(st.characters(categories=["Cs", "Ll"]), max_size=3)
json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.just(2**64) | unrestricted_texts,
    lambda children: st.lists(children, max_size=3) | st.dictionaries(unrestricted_texts, children, max_size=3),
    max_leaves=6,
)


def build_nested_text(opening, closing, depth):
    return f"{opening * depth}x{closing * depth}"


@st.composite
def draw_mutated_source(draw):
    """Replace up to four words or punctuation marks of a real lesson."""
    parts = re.split(r"([\w$.]+|\n)", draw(st.sampled_from(SOURCES)))
    nested_texts = st.builds(
        lambda case, depth: build_nested_text(*case[1:], depth), st.sampled_from(NESTING_CASES), st.integers(1, 300)
    )
    for _ in range(draw(st.integers(1, 4))):
        replacement = draw(texts | nested_texts | st.sampled_from(EXTREME_SCALARS) | st.sampled_from(parts))
        parts[draw(st.randoms(use_true_random=True)).randrange(len(parts))] = replacement
    return "".join(parts)


def assert_handled(path, body):
    """`dispatch_request` raises where the server would respond with 500."""
    start_time = time.thread_time()
    assert dispatch_request(path, body).status_code in (200, 413, 422)
    assert time.thread_time() - start_time < MAX_CPU_SECONDS


@settings(max_examples=EXAMPLE_COUNT)
@given(source=draw_mutated_source())
def test_mutated_lesson_is_parsed_or_rejected(source):
    assert_handled("api/lesson-file", source)


@pytest.mark.parametrize(("template", "opening", "closing"), NESTING_CASES, ids=lambda value: ascii(value[:9]))
def test_deeply_nested_construct_is_parsed_or_rejected(template, opening, closing):
    """A long run also repeats each construct up to the file size limit."""
    max_characters = (130, 590, 3000, *([199_000] if "LESSON_FUZZ_EXAMPLES" in os.environ else []))
    for character_count in max_characters:
        nested_text = build_nested_text(opening, closing, character_count // len((opening + closing).encode()))
        assert_handled("api/lesson-file", HEADER + template % nested_text)


def test_long_whitespace_run_is_parsed_in_linear_time():
    assert_handled("api/lesson-file", f"{HEADER}a{' ' * 199_000}b")


@pytest.mark.parametrize("template", ["select: {a: %s}", "run: {continuation: [%s]}", "select:\n  %s: 1", "%s"])
def test_extreme_scalar_is_parsed_or_rejected(template):
    for scalar in EXTREME_SCALARS:
        assert_handled("api/lesson-file", f"{HEADER}```scene\n{template % scalar}\n```")


@settings(max_examples=EXAMPLE_COUNT)
@given(
    fields=st.dictionaries(st.sampled_from(["source", "lesson_title", "title", "caption"]), unrestricted_texts),
    experiment=st.fixed_dictionaries(
        {"model": st.just("lesson"), "text": unrestricted_texts},
        optional={
            "continuation": st.lists(st.integers(-(2**70), 2**70), max_size=2),
            "masks": st.dictionaries(unrestricted_texts, st.just("none"), max_size=1),
        },
    ),
    selection=st.dictionaries(unrestricted_texts, json_values, max_size=2),
    depth=st.sampled_from([0, 0, 0, 60, 70, 250, 300]),
)
def test_generated_step_is_appended_or_rejected(fields, experiment, selection, depth):
    for _ in range(depth):
        selection = {"a": selection}
    body = {"title": "S", "experiment": experiment, "selection": selection} | fields
    assert_handled("api/lesson-file/step", json.dumps(body))


@settings(max_examples=EXAMPLE_COUNT)
@given(text=texts, source=st.sampled_from(["", FIXTURE_SOURCE]))
@example(text="The cat\xa0sleeps on the", source="")
@example(text="\n\u0303", source="")
@example(text="$source {source}", source=FIXTURE_SOURCE)
def test_any_text_round_trips_through_lesson_file(text, source):
    experiment = LESSON_EXPERIMENT | {"text": text, "target": text}
    selection = {"rewrite": text, "other": {"text": text}, "versus": None, text: [text]}
    caption = " ".join(text.split()) or "S"
    body = {"source": source, "title": caption, "caption": caption, "experiment": experiment, "selection": selection}
    saved_source = json.loads(dispatch_request("api/lesson-file/step", body).content)["source"]
    step = json.loads(dispatch_request("api/lesson-file", saved_source).content)["lesson"]["steps"][-1]
    assert (step["scene"]["run"], step["scene"]["select"]) == (experiment, selection)
    expected_caption = unicodedata.normalize("NFC", caption).replace("\0", "\ufffd")  # as CommonMark requires
    assert step["title"] == extract_text(step["prose"]) == expected_caption
    assert not any("{source}" in part for part in step["prose"][0]["children"]), "the page would substitute it"
