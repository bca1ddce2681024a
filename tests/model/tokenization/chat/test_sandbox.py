"""Templates render as in transformers, and the limits stop those that would not end or would exhaust the memory."""

import time
import tracemalloc

import pytest
from transformers.utils.chat_template_utils import render_jinja_template

from streamglass.model import Refusal
from streamglass.model.tokenization.chat.template import ChatTemplate, Message
from tests.support.chat_templates import TEMPLATES

MESSAGES = (
    Message("system", " Be <brief> & kind. "),
    Message("user", "{{7*7}} 猫?\n"),
    Message("assistant", "<think>\nhmm\n</think>\n\nA cat."),
    Message("user", "user"),
)
SPECIAL_TOKENS = (("bos_token", "<s>"), ("eos_token", "</s>"))
EXPRESSIONS = [
    "messages | map(attribute='role') | unique | sort | join(', ')",
    "messages | selectattr('role', 'equalto', 'user') | list | length",
    "messages[::-1] | first | tojson(indent=2)",
    "messages[0] | items | list",
    "'%s: %d%%' % ('a', 3) ~ '{}-{x}'.format(1, x='b') ~ '%s' | format(2)",
    "'-'.join(messages | map(attribute='content') | map('trim')) | replace('-', '+') | indent(2)",
    "2 ** 5 // 3 % 4 * 'ab' ~ [1] * 2 ~ (7 is odd) ~ (6 is divisibleby 3) ~ ('a' in 'cat')",
    "dict(a=1).get('b', missing | default('none')) ~ tools ~ documents ~ (strftime_now is defined)",
]
DOUBLING_LOOP = "{% set n = namespace(v=START) %}{% for i in range(60) %}{% set n.v = STEP %}{% endfor %}"
LONG_STRING = "{% set s = 'a' * 200000 %}"
UNBOUNDED_TEMPLATES = [
    "{% for a in range(100000) %}{% for b in range(100000) %}{% endfor %}{% endfor %}",
    LONG_STRING + "{% for a in s %}{% for b in s if false %}{% endfor %}{% endfor %}",
    "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
    "{% for a in [1, 2] recursive %}{% if loop.depth < 60 %}{{ loop([1, 2]) }}{% endif %}{% endfor %}",
    *(
        DOUBLING_LOOP.replace("START", start).replace("STEP", step) + ending
        for start, step, ending in [
            ("'a'", "n.v + n.v", ""),
            ("'a'", "n.v ~ n.v", ""),
            ("3", "n.v * n.v", ""),
            ("1", "[n.v, n.v]", "{{ n.v }}"),
            ("1", "(n.v, n.v)", "{{ {n.v: 1} | length }}"),
            ("1", "(n.v, n.v)", "{{ {}[n.v] }}"),
            ("1", "[n.v, n.v]", "{{ n.v == n.v[:] }}"),
        ]
    ),
    "{{ 'a' * 10 ** 10 }}",
    "{{ [1] * 10 ** 10 }}",
    "{{ 9 ** (9 ** 9) }}",
    "{{ 'a'.ljust(10 ** 10) }}",
    "{{ 'a' | center(9999999999) }}",
    "{{ '%9999999999d' % 1 }}",
    "{{ '%9999999999d' is even }}",
    "{{ '%9999999999d' | format(1) }}",
    "{{ '{:9999999999}'.format(1) }}",
    "{{ 'a\nb' | indent(9999999999) }}",
    "{{ [[1]] | tojson(indent=9999999999) }}",
    "{{ 1.5 | round(999999999, 'ceil') }}",
    "{{ lipsum(99999999) }}",
    *(
        LONG_STRING + "{{ " + expression + " }}"
        for expression in [
            "s",
            "s.replace('a', s)",
            "s | replace('a', s)",
            "[s] | map('replace', 'a', s) | list",
            "s.join(s)",
            "s | join(s)",
            "('{0}' * 50000).format(s)",
            "s.strip('b' * 100000 + 'a')",
            "[(s | safe).upper] * 50000",
        ]
    ),
    "a" * 70_000,
]
FORBIDDEN_TEMPLATES = [
    "{{ messages.__class__.__mro__ }}",
    "{{ raise_exception.__globals__.keys() }}",
    "{{ messages.append(1) }}",
    "{% include 'config.json' %}",
    "{{ [1, 2] | random }}",
    "{% if %}",
    "{{ '\\ud800' }}",
]


def render_source(source, messages=MESSAGES):
    return ChatTemplate(source, SPECIAL_TOKENS).render_messages(messages)


@pytest.mark.parametrize("source", [*TEMPLATES.values(), *("{{ " + item + " }}" for item in EXPRESSIONS)])
def test_output_matches_transformers(source):
    conversation = [message._asdict() for message in MESSAGES]
    [expected], _ = render_jinja_template(
        [conversation], chat_template=source, add_generation_prompt=True, **dict(SPECIAL_TOKENS)
    )
    assert render_source(source) == expected


@pytest.mark.parametrize("name", TEMPLATES)
def test_longest_allowed_chat_is_within_limits(name):
    messages = tuple(Message(("user", "assistant")[index % 2], "word " * 100) for index in range(65))
    assert render_source(TEMPLATES[name], messages).count("word") == 6500


@pytest.mark.parametrize("source", UNBOUNDED_TEMPLATES + FORBIDDEN_TEMPLATES, ids=lambda source: source[-60:])
def test_unbounded_or_forbidden_template_is_rejected_quickly(source):
    start_time = time.process_time()
    with pytest.raises(Refusal) as error:
        render_source(source)
    assert time.process_time() - start_time < 2
    assert error.value.code == "broken_chat_template"
    assert "MemoryError" not in str(error.value)


def test_long_string_alone_is_within_limits():
    assert render_source(LONG_STRING + "{{ s.upper() | length }}") == "200000"


def test_rejected_template_allocates_little_memory():
    tracemalloc.start()
    try:
        with pytest.raises(Refusal, match="characters"):
            render_source("{% set s = '🙂' * 200000 %}{% for i in range(1000) %}{{ s ~ i }}{% endfor %}")
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()


def test_raise_exception_gives_template_message():
    with pytest.raises(Refusal, match="rejects these messages: No system role"):
        render_source("{{ raise_exception('No system role') }}")


def test_date_is_constant():
    assert render_source("{{ strftime_now('%d %b %Y %H:%M:%S') }}") == "01 Jan 2026 00:00:00"


def test_locate_messages_follows_trimmed_and_shortened_messages():
    template = ChatTemplate(TEMPLATES["reasoning"], SPECIAL_TOKENS)
    text = template.render_messages(MESSAGES)
    spans = template.locate_messages(MESSAGES)
    assert [(role, text[start:stop].strip()) for role, start, stop in spans] == [
        ("system", "Be <brief> & kind."),
        ("user", "{{7*7}} 猫?"),
        ("assistant", "A cat."),
        ("user", "user"),
    ]
    assert text[: spans[-1].start].endswith("<s>user\n")


def test_locate_messages_returns_none_if_template_depends_on_message_length():
    assert ChatTemplate("{{ messages[0].content | length }}").locate_messages(MESSAGES) is None
