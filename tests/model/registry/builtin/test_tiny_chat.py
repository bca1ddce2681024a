"""The documented behavior of the released `tiny-chat` weights."""

import pytest

from streamglass.model import load
from streamglass.model.recipes.synthetic.conversations import LANGUAGE_REQUESTS, list_exchanges
from streamglass.model.recipes.synthetic.templates import LANGUAGES, parse_row


@pytest.fixture(scope="module")
def model():
    return load("tiny-chat")


def is_reply_correct(model, text, expected_reply, **chat):
    """Whether greedy decoding gives `expected_reply` and the end token, from one teacher-forced run."""
    expected_ids = [*model.vocabulary.encode(expected_reply), *model.vocabulary.end_ids]
    logits = model.run(text, chat=chat, continuation=expected_ids[:-1])["logits"]
    return logits[-len(expected_ids) :].argmax(axis=-1).tolist() == expected_ids


@pytest.mark.parametrize("is_held_out", [False, True])
def test_replies_to_every_question_in_its_language(model, is_held_out):
    failures = [
        exchange.questions[language]
        for exchange in list_exchanges()
        for language in LANGUAGES
        if exchange.is_held_out == is_held_out
        and not is_reply_correct(model, exchange.questions[language], exchange.replies[language])
    ]
    assert failures == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_system_message_or_later_request_selects_language_of_reply(model, language):
    for exchange in [exchange for exchange in list_exchanges() if not exchange.is_held_out][::6]:
        question = exchange.questions[language]
        history = [{"role": "user", "content": question}, {"role": "assistant", "content": exchange.replies[language]}]
        for reply_language, row in LANGUAGE_REQUESTS.items():
            request, expected_reply = parse_row(row)[language], exchange.replies[reply_language]
            assert is_reply_correct(model, question, expected_reply, system=request)
            assert is_reply_correct(model, request, expected_reply, history=history)
