"""The models that are included in the package."""

from ..cards import ModelCard
from .lesson import LESSON_CARD
from .pretrained import list_pretrained_cards


def list_builtin_cards() -> list[ModelCard]:
    """Return the cards in the model picker's order. The first is a server's default model, unless configured."""
    return [*list_pretrained_cards(), LESSON_CARD]
