"""The bundled sets by name, and the generators of those whose words `tiny-gpt` knows."""

from collections.abc import Callable, Mapping
from random import Random

from ...tokenization.vocabulary import Vocabulary
from ..question import encode_single_token
from .bundled import generate_greater_than_pairs, generate_ioi_pairs
from .metrics import Metric
from .pairs import Pair

CAPITALS = {
    "France": "Paris", "Italy": "Rome", "Spain": "Madrid", "Germany": "Berlin", "Greece": "Athens", "Russia": "Moscow",
    "China": "Beijing", "Japan": "Tokyo", "England": "London", "Portugal": "Lisbon", "Peru": "Lima",
    "Austria": "Vienna",
}  # fmt: skip
# They end alike, so that patching aligns the countries.
CAPITAL_TEMPLATES = ("The capital of {} is", "Today the capital of {} is", "Now the capital of {} is")

FIRST_NAMES = ("Maria", "Laura", "Anna", "Mary", "Emma", "Alice", "John", "Peter", "David", "Carlos")
SURNAMES = ("Smith", "Jones", "Brown", "Potter", "Wang", "Chen", "Lee", "Costa")
INDUCTION_TEMPLATE = "Yesterday I met {} {}. {} {} is here. Hello, {}"


def generate_capital_pairs(vocabulary: Vocabulary, pair_count: int, seed: int = 0) -> list[Pair]:
    """Factual recall, for `logit_difference`. It cycles through the countries, with a new wording in each cycle."""
    rng, pairs, countries = Random(seed), [], list(CAPITALS)
    for index in range(pair_count):
        cycle_index, country_index = divmod(index, len(countries))
        country, template = countries[country_index], CAPITAL_TEMPLATES[cycle_index % len(CAPITAL_TEMPLATES)]
        other_country = rng.choice([item for item in countries if item != country])
        texts = [template.format(item) for item in (country, other_country)]
        pairs.append(_build_pair(vocabulary, texts, CAPITALS[country], CAPITALS[other_country]))
    return pairs


def generate_induction_pairs(vocabulary: Vocabulary, pair_count: int, seed: int = 0) -> list[Pair]:
    """Induction, [A][B] … [A] → [B], for `logit_difference`.

    Two people are named, and then one's first name recurs. The corrupted text swaps their surnames.
    """
    rng, pairs = Random(seed), []
    for index in range(pair_count):
        first_names, surnames, person = rng.sample(FIRST_NAMES, 2), rng.sample(SURNAMES, 2), index % 2
        texts = [
            INDUCTION_TEMPLATE.format(first_names[0], order[0], first_names[1], order[1], first_names[person])
            for order in (surnames, surnames[::-1])
        ]
        pairs.append(_build_pair(vocabulary, texts, surnames[person], surnames[1 - person]))
    return pairs


def _build_pair(vocabulary: Vocabulary, texts: list[str], positive_word: str, negative_word: str) -> Pair:
    positive_id, negative_id = (encode_single_token(vocabulary, f" {word}") for word in (positive_word, negative_word))
    return Pair(clean=texts[0], corrupted=texts[1], positive=(positive_id,), negative=(negative_id,))


PRESETS: Mapping[str, tuple[Callable[[Vocabulary, int, int], list[Pair]], Metric]] = {
    "ioi": (generate_ioi_pairs, "logit_difference"),
    "greater_than": (generate_greater_than_pairs, "probability_difference"),
    "capitals": (generate_capital_pairs, "logit_difference"),
    "induction": (generate_induction_pairs, "logit_difference"),
}
