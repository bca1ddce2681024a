"""Sentences with ambiguous words, in which the preceding context determines the sense.

In some, the next token depends on the sense, so the ambiguous word's own residual stream must encode it.
In others, both senses share a linking phrase, and only the context determines the token after that phrase.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from .templates import Sentence, build_sentence


@dataclass(frozen=True)
class WordSense:
    language: str
    word: str
    contexts: tuple[str, ...]  # the texts that may precede `word`
    endings: dict[str, tuple[str, ...]]  # by linking phrase, which may be empty; in descending order of weight


WORD_SENSES = (
    WordSense(
        "en",
        "bank",
        (
            *("the river", "this river", "today the river", "we know that the river", "the grassy"),
            *("by the river, the", "we walk by the river, and the", "I want to swim, but the"),
            *("the boat is near, but the", "she sits by the water, and the", "he sits on the river bank, but the"),
        ),
        {
            "": ("floods", "crumbles", "slopes steeply"),
            "is": ("muddy", "steep", "wet"),
            "seems": ("muddy", "steep", "wet"),
            "is full of": ("frogs", "ducks", "reeds"),
        },
    ),
    WordSense(
        "en",
        "bank",
        (
            *("the savings", "this savings", "today the savings", "we know that the savings", "the central"),
            *("I need money, but the", "she needs a loan, and the", "I want to pay, but the", "the investment"),
            *("she has money to save, and the", "he puts his money in the bank, but the"),
        ),
        {
            "": ("closes early", "opens late", "charges fees"),
            "is": ("closed", "open", "busy"),
            "seems": ("closed", "open", "busy"),
            "is full of": ("money", "customers"),
        },
    ),
    WordSense(
        "en",
        "bat",
        ("the baseball", "this baseball", "the cricket", "I want to hit the ball, but the"),
        {"": ("cracks", "weighs a lot"), "is": ("heavy", "broken"), "seems": ("heavy", "broken")},
    ),
    WordSense(
        "en",
        "bat",
        ("the fruit", "this fruit", "the vampire", "in the cave, the"),
        {"": ("flies away", "hangs upside down"), "is": ("hungry", "asleep"), "seems": ("hungry", "asleep")},
    ),
    WordSense(
        "en",
        "mouse",
        ("the computer", "this computer", "the wireless", "I want to click, but the"),
        {"": ("stops working", "needs batteries"), "is": ("broken", "new"), "seems": ("broken", "new")},
    ),
    WordSense(
        "en",
        "mouse",
        ("the field", "this field", "the furry", "the cat is near, but the"),
        {"": ("squeaks", "runs away"), "is": ("hungry", "asleep"), "seems": ("hungry", "asleep")},
    ),
    WordSense(
        "es",
        "banco",
        ("en el parque, el", "en el jardín, el", "quiero sentarme, pero el", "vamos al parque, pero el"),
        {"": ("cruje", "se tambalea"), "está": ("mojado", "roto", "ocupado"), "parece": ("mojado", "roto", "ocupado")},
    ),
    WordSense(
        "es",
        "banco",
        ("necesito dinero, pero el", "quiero dinero, pero el", "quiero pagar, pero el", "necesito un préstamo, y el"),
        {"": ("cierra pronto", "abre tarde"), "está": ("cerrado", "abierto"), "parece": ("cerrado", "abierto")},
    ),
    WordSense(
        "ca",
        "banc",
        ("al parc, el", "al jardí, el", "vull seure, però el", "anem al parc, però el"),
        {
            "": ("grinyola", "trontolla"),
            "està": ("mullat", "trencat", "ocupat"),
            "sembla": ("mullat", "trencat", "ocupat"),
        },
    ),
    WordSense(
        "ca",
        "banc",
        ("necessito diners, però el", "vull diners, però el", "vull pagar, però el", "necessito un préstec, i el"),
        {"": ("tanca aviat", "obre tard"), "està": ("tancat", "obert"), "sembla": ("tancat", "obert")},
    ),
    WordSense(
        "zh",
        "苹果",
        ("说到 水果 ，", "我 想 吃 水果 ，", "树 上 的", "我 想 买 水果 ，"),
        {"": ("熟 了", "有 营养"), "很": ("甜", "脆"), "真": ("甜", "脆")},
    ),
    WordSense(
        "zh",
        "苹果",
        ("说到 手机 ，", "说到 电脑 ，", "我 想 买 手机 ，", "我 想 买 电脑 ，"),
        {"": ("发布 了 新 产品", "降价 了"), "很": ("贵", "好用"), "真": ("贵", "好用")},
    ),
)

_WEIGHTS_BY_LINK_WORD_COUNT = {0: 3.5, 1: 1, 3: 0.15}


def generate_word_sense_sentences() -> Iterator[Sentence]:
    """Yield every combination. Each sense's first context has three times the weight, and is never held out."""
    for sense in WORD_SENSES:
        period = " 。" if sense.language == "zh" else "."
        for index, context in enumerate(sense.contexts):
            for link, endings in sense.endings.items():
                prefix = f"{context} {sense.word} {link}".strip()
                for rank, ending in enumerate(endings, 1):
                    weight = (1 if index else 3) * _WEIGHTS_BY_LINK_WORD_COUNT[len(link.split())] / rank
                    yield build_sentence(
                        sense.language,
                        prefix,
                        ending + period,
                        subject=sense.word,
                        weight=weight,
                        always_train=index == 0,
                    )
