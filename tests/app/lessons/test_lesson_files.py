"""Parsing and writing lesson files, through the API."""

import json
import unicodedata

import pytest

from streamglass.app.lessons.markup import extract_text
from tests.app.helpers import LESSON_EXPERIMENT, LESSON_V1_PATH

LESSON_V1 = LESSON_V1_PATH.read_text("utf-8")
HEADER = "# T\n\n```lesson\nformat: 1\nrun: {model: lesson, text: la casa}\n```\n\n## S\n\n"  # 9 lines
INJECTION_STRINGS = ["</script><img src=x onerror=alert(1)>", "{{7*7}} {% raw %}", "<b>x</b>", "=1+1", "$text ${x}"]


def post_lesson_file(client, content):
    return client.post("/api/lesson-file", content=content if isinstance(content, bytes) else content.encode())


def parse_lesson_file(client, content):
    response = post_lesson_file(client, content)
    assert response.status_code == 200, response.text
    return response.json()["lesson"]


def build_scene_file(settings):
    return f"{HEADER}```scene\n{settings}\n```\n"


def iterate_elements(nodes):
    for node in nodes:
        if isinstance(node, dict):
            yield node
            yield from iterate_elements(node["children"])


def test_parser_reads_format_1(client):
    lesson = parse_lesson_file(client, LESSON_V1)
    prose_step, leak, question = lesson["steps"]
    assert lesson["title"] == "Català, 中文 and “quotes”"
    assert prose_step["scene"] is None
    assert {"term", "math"} <= {node["tag"] for node in iterate_elements(prose_step["prose"])}
    run = {"model": "lesson", "text": "me gusta la casa roja", "target": "i like the red house"}
    assert leak["scene"]["run"] == run
    assert leak["scene"]["tries"]["off"]["run"] == run | {"masks": {"decoder.1": "none"}}
    assert leak["scene"]["figures"]["leak"]["run"] == leak["scene"]["tries"]["off"]["run"]
    assert extract_text(leak["outcome"]) == "The past moves by {leak}."
    assert [(extract_text(choice["text"]), choice["right"]) for choice in question["choices"]] == [
        ("casa", False),
        ("the", True),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_parser_ignores_bom_and_line_ending_style(client, encoding, line_ending):
    assert parse_lesson_file(client, LESSON_V1.replace("\n", line_ending).encode(encoding)) == parse_lesson_file(
        client, LESSON_V1
    )


def test_parser_normalizes_combining_accents_and_no_break_spaces(client):
    assert parse_lesson_file(client, unicodedata.normalize("NFD", LESSON_V1).replace(" ", "\xa0")) == parse_lesson_file(
        client, LESSON_V1
    )


@pytest.mark.parametrize("text", INJECTION_STRINGS)
def test_parser_keeps_html_and_template_syntax_as_text(client, text):
    [step] = parse_lesson_file(client, HEADER + text)["steps"]
    assert step["prose"] == [{"tag": "p", "props": {}, "children": [text]}]


def test_parser_drops_images_styles_and_non_http_links(client):
    prose = (
        "![x](https://example.org/x.png) [a](javascript:alert(1)) [b](data:text/html,x) [c](/api/train)\n\n"
        "```math\n\\href{javascript:alert(1)}{x} \\style{color:red}{y}\n```\n"
    )
    elements = list(iterate_elements(parse_lesson_file(client, HEADER + prose)["steps"][0]["prose"]))
    assert "img" not in {node["tag"] for node in elements}
    assert [node["props"]["href"] for node in elements if "href" in node["props"]] == ["https://example.org/x.png"]
    assert not any("style" in node["props"] for node in elements)


@pytest.mark.parametrize(
    ("content", "code", "line"),
    [
        ("", "not_a_lesson", None),
        ("# Notes\n\nNo settings.", "not_a_lesson", None),
        ("```lesson\nformat: 1\n```", "lesson_title", None),
        ("# T\n\n```lesson\nformat: 2\nnew: 1\n```", "lesson_format", 4),
        ("# T\n\n```lesson\n- 1\n```", "lesson_setting", 3),
        (build_scene_file("show: [belts]\nselect: {a: [}"), "lesson_yaml", 12),
        (build_scene_file("run: &a {text: x}\nselect: *a"), "lesson_yaml", 12),
        (build_scene_file("run: !!python/object/apply:os.getcwd []"), "lesson_yaml", 11),
        (build_scene_file("select: {position: .nan}"), "lesson_yaml", 10),
        (build_scene_file("select: " + "[" * 5000), "lesson_yaml", 10),
        (build_scene_file("show: [belts]\ncolour: red"), "lesson_setting", 12),
        (build_scene_file("run:\n  text: a\n  masks: {decoder.0: open}"), "lesson_setting", 13),
        (build_scene_file("figures:\n  a: {ask: train, read: x}"), "lesson_setting", 12),
        (build_scene_file("figures:\n  a: {after: nothing, read: x}"), "lesson_name", 12),
        (build_scene_file("figures: {a: {read: x}}\nclaims:\n  - a > 0\n  - __import__('os') > 0"), "lesson_claim", 14),
        (build_scene_file("show: [belts]") + "\n```scene\n```\n", "lesson_block", 14),
        (HEADER + "```scene\nshow: [belts]\n", "lesson_unclosed", 10),
        (HEADER + "```scene\nshow: [belts]\n\n## Next\n\n```scene\n```\n", "lesson_unclosed", 10),
        (HEADER + "Press [here](try:nothing).", "lesson_name", 10),
        (HEADER + "- [ ] a\n- [ ] b", "lesson_choices", 10),
        (HEADER + "```math\n\\def\\a{\\a\\a}\\a\n```", "lesson_equation", 10),
        (HEADER + "```math\nx^^\n```", "lesson_equation", 10),
        (HEADER + "*" * 900 + "word" + "*" * 900, "lesson_nesting", 10),
        (HEADER + "```math\n" + "{" * 200 + "x" + "}" * 200 + "\n```", "lesson_nesting", 10),
        (build_scene_file("select: {a: " + "[" * 150 + "]" * 150 + "}"), "lesson_yaml", 10),
        (build_scene_file("select:\n  a:\n    " + "- " * 150 + "x"), "lesson_setting", 12),
        (build_scene_file(f"show: [belts]\nrun: {{continuation: [{2**64}]}}"), "lesson_setting", 12),
        (build_scene_file('run: {text: "\\ud800"}'), "lesson_setting", 11),
        (build_scene_file("select: {a: !!bool maybe}"), "lesson_yaml", 10),
        (b"%PDF-1.7\n%\xe2\xe3", "lesson_encoding", 2),
        ((HEADER + "sofà").encode("cp1252"), "lesson_encoding", 10),
        ("# T".encode("utf-16")[:-1], "lesson_encoding", 1),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_parser_rejects_invalid_file_with_code_and_line(client, content, code, line):
    response = post_lesson_file(client, content)
    assert (response.status_code, response.json()["code"]) == (422, code)
    assert response.json()["params"].get("line") == line


def test_parser_limits_file_size_step_count_and_substitution(client):
    assert post_lesson_file(client, HEADER + "word " * 50_000).json()["code"] == "lesson_too_large"
    assert len(parse_lesson_file(client, HEADER + "## S\n" * 59)["steps"]) == 60
    assert post_lesson_file(client, HEADER + "## S\n" * 60).json()["code"] == "lesson_steps"
    header = HEADER.replace("format: 1", f"format: 1\nnames: {{a: {'x' * 20_000}}}")
    assert (
        post_lesson_file(client, f"{header}```scene\nselect: {{a: {'$a ' * 100}}}\n```").json()["code"]
        == "lesson_repeats"
    )


def test_parser_limits_inherited_fields_and_padded_table_cells(client):
    figures = "".join(f"\n  a{index}: {{read: x}}" for index in range(20))
    content = HEADER.replace("la casa", "x" * 150_000) + f"```scene\nfigures:{figures}\n```\n## S\n" * 2
    assert post_lesson_file(client, content).json()["code"] == "lesson_expansion"
    table = "|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n"
    assert post_lesson_file(client, HEADER + table * 100).json()["code"] == "lesson_elements"


@pytest.mark.parametrize(
    ("fields", "field", "cause"),
    [
        ({"experiment": LESSON_EXPERIMENT | {"continuation": [2**64]}}, "experiment.continuation.0", "64 bits"),
        ({"experiment": LESSON_EXPERIMENT | {"text": "la \ud800"}}, "experiment.text", "surrogate"),
        ({"selection": {"rewrite": "\udc00"}}, "selection.rewrite", "surrogate"),
        ({"source": HEADER + "\ud800"}, "source", "surrogate"),
    ],
    ids=["integer", "text", "selection", "source"],
)
def test_append_step_rejects_unserializable_value_with_field_and_cause(client, fields, field, cause):
    response = client.post_ascii_json("/api/lesson-file/step", {"title": "S", "experiment": LESSON_EXPERIMENT} | fields)
    assert (response.status_code, response.json()["params"]["field"]) == (422, field)
    assert cause in response.json()["detail"]


def test_append_step_rejects_source_with_unclosed_code_block(client):
    body = {"source": HEADER + "```python\nx", "title": "S", "experiment": LESSON_EXPERIMENT}
    error = client.post("/api/lesson-file/step", json=body).json()
    assert (error["code"], error["params"]["line"]) == ("lesson_unclosed", 10)


def test_parser_reads_unescaped_no_break_space_in_quoted_text_as_space(client):
    [step] = parse_lesson_file(client, build_scene_file('run: {text: "la\xa0casa", target: "the\\_house"}'))["steps"]
    assert step["scene"]["run"] == {"model": "lesson", "text": "la casa", "target": "the\xa0house"}


@pytest.mark.parametrize(
    "text", [*INJECTION_STRINGS, "a\n```\n## b", "no", "# 1. *x* [y](try:z) &amp; `c`", "1. - [x] > 猫 #"]
)
def test_appended_step_round_trips_through_parser(client, text):
    experiment = {"model": "lesson", "text": text, "ablations": [{"station": "decoder.0.ffn", "mode": "mean"}]}
    selection = {"position": 2, "tool": "leak", "rewrite": text}
    body = {"title": text, "caption": f"{text}\n\nMore.", "experiment": experiment, "selection": selection}
    first_file = client.post("/api/lesson-file/step", json=body).json()
    source = client.post("/api/lesson-file/step", json=body | {"source": first_file["source"]}).json()["source"]
    steps = parse_lesson_file(client, source)["steps"]
    assert len(steps) == 2
    for step in steps:
        assert (step["scene"]["run"], step["scene"]["select"]) == (experiment, selection)
        assert step["title"] == " ".join(text.split())
        assert [extract_text([paragraph]) for paragraph in step["prose"]] == [step["title"], "More."]
        assert {node["tag"] for node in iterate_elements(step["prose"])} == {"p"}, json.dumps(step["prose"])
