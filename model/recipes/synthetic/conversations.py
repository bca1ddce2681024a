"""The conversations that `tiny-chat` is fine-tuned on: questions about the geographic facts, with short replies."""

from dataclasses import dataclass
from functools import cache
from random import Random

from ...tokenization.chat.template import Message
from .dataset import sample_language
from .geography import CITIES, COUNTRIES, LANDMARKS
from .templates import build_sentence, parse_row

# A question, and its reply.
LOCATION_TEMPLATES = (
    "where is {S}? | ¿dónde está {S}? | on és {S}? | {S} 在 哪里 ？",
    "in {A}. | en {A}. | a {A}. | 在 {A} 。",
)
CAPITAL_TEMPLATES = (
    "what is the capital of {S}? | ¿cuál es la capital de {S}? | quina és la capital de {S}? | {S} 的 首都 是 哪里 ？",
    "{A}. | {A}. | {A}. | {A} 。",
)
# By the language that it requests. The vocabulary has no word for Catalan.
LANGUAGE_REQUESTS = {
    "en": "In English. | En inglés. | En anglès. | 说英语。",
    "es": "In Spanish. | En español. | En castellà. | 说西班牙语。",
    "zh": "In Chinese. | En chino. | En xinès. | 说汉语。",
}
# No conversation names these, so a correct reply about one can only come from pretraining.
HELD_OUT_SUBJECTS = ("the Colosseum", "Buckingham Palace", "Park Güell")


@dataclass(frozen=True)
class Exchange:
    subject: str  # in English
    questions: dict[str, str]  # by language
    replies: dict[str, str]

    @property
    def is_held_out(self) -> bool:
        return self.subject in HELD_OUT_SUBJECTS


@cache
def list_exchanges() -> list[Exchange]:
    facts = [(LOCATION_TEMPLATES, landmark, city) for landmark, city in LANDMARKS.items()]
    facts += [(CAPITAL_TEMPLATES, country, capital) for country, (capital, _) in COUNTRIES.items()]
    return [
        Exchange(parse_row(subject)["en"], _fill_row(question, "{S}", subject), _fill_row(reply, "{A}", CITIES[city]))
        for (question, reply), subject, city in facts
    ]


def sample_conversation(rng: Random) -> list[Message]:
    """Return one to four turns. A system message sets the language of every reply, and a user's request that of one."""
    language = reply_language = sample_language(rng)
    exchanges = [exchange for exchange in list_exchanges() if not exchange.is_held_out]
    messages = []
    if rng.random() < 0.4:
        reply_language = rng.choice(list(LANGUAGE_REQUESTS))
        messages.append(Message("system", parse_row(LANGUAGE_REQUESTS[reply_language])[language]))
    for exchange in rng.choices(exchanges, k=rng.choice((1, 1, 2))):
        messages += [
            Message("user", exchange.questions[language]),
            Message("assistant", exchange.replies[reply_language]),
        ]
        if rng.random() < 0.35:
            other_language = rng.choice(list(LANGUAGE_REQUESTS))
            request = parse_row(LANGUAGE_REQUESTS[other_language])[language]
            messages += [Message("user", request), Message("assistant", exchange.replies[other_language])]
    return messages


def _fill_row(template_row: str, placeholder: str, value_row: str) -> dict[str, str]:
    values = parse_row(value_row)
    return {
        language: build_sentence(
            language, template.replace(placeholder, values[language]), "", subject="", weight=1, always_train=True
        ).text.rstrip()
        for language, template in parse_row(template_row).items()
    }
