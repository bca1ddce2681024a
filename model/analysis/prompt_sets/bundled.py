"""Seeded generators of the pairs for two published tasks. Their names and years suit GPT-2's tokenizer."""

from random import Random

from ...errors import Refusal
from ...tokenization.vocabulary import Vocabulary
from ..question import encode_single_token
from .pairs import Pair

FIRST_NAMES = (
    "Aaron", "Adam", "Alan", "Alice", "Amy", "Anna", "Brian", "Carl", "Chris", "Clara", "Daniel", "David", "Emily",
    "Emma", "Eric", "Frank", "George", "Helen", "Henry", "Jack", "James", "Jane", "John", "Julia", "Karen", "Kate",
    "Kevin", "Laura", "Linda", "Lisa", "Lucy", "Maria", "Martin", "Mary", "Nancy", "Paul", "Peter", "Rachel",
    "Robert", "Ruth", "Sarah", "Simon", "Susan", "Thomas", "Tom", "Victor",
)  # fmt: skip
LOCATIONS = ("market", "library", "station", "beach", "museum", "office", "park", "harbor")
OBJECTS = ("book", "ticket", "letter", "key", "pencil", "sandwich", "coin", "map")
IOI_TEMPLATES = (
    "When {first} and {second} arrived at the {location}, {subject} gave a {object} to",
    "After {first} and {second} left the {location}, {subject} handed a {object} to",
    "While {first} and {second} were waiting at the {location}, {subject} passed a {object} to",
    "Yesterday, {first} and {second} walked to the {location}. {subject} gave a {object} to",
)

EVENTS = (
    "war", "siege", "famine", "voyage", "alliance", "dispute", "drought", "truce", "rebellion", "marriage", "dynasty",
    "expedition", "feud", "occupation", "partnership", "plague", "project", "reign", "trial", "blockade",
)  # fmt: skip
CENTURIES = range(11, 18)
GREATER_THAN_TEMPLATE = "The {event} lasted from the year {century}{year:02} to the year {century}"
CORRUPTED_YEAR = 1  # nearly every year is greater


def generate_ioi_pairs(
    vocabulary: Vocabulary, pair_count: int, seed: int = 0, *, replace_all_names: bool = False
) -> list[Pair]:
    """Indirect object identification (Wang et al., 2022), for `logit_difference`.

    The answer is the name that occurs once, and it is the first name in every second pair. The corrupted text repeats
    the other name instead, which reverses the answer. With `replace_all_names`, it has three unrelated names.
    """
    rng, pairs = Random(seed), []
    for index in range(pair_count):
        indirect_object, subject, *other_names = rng.sample(FIRST_NAMES, 5)
        names = [subject, indirect_object, subject] if index % 2 else [indirect_object, subject, subject]
        corrupted_names = other_names if replace_all_names else [*names[:2], indirect_object]
        template, slots = rng.choice(IOI_TEMPLATES), {"location": rng.choice(LOCATIONS), "object": rng.choice(OBJECTS)}
        clean, corrupted = (
            template.format(first=first, second=second, subject=third, **slots)
            for first, second, third in (names, corrupted_names)
        )
        positive_id, negative_id = (encode_single_token(vocabulary, f" {name}") for name in (indirect_object, subject))
        pairs.append(Pair(clean=clean, corrupted=corrupted, positive=(positive_id,), negative=(negative_id,)))
    return pairs


def generate_greater_than_pairs(vocabulary: Vocabulary, pair_count: int, seed: int = 0) -> list[Pair]:
    """Greater-than (Hanna et al., 2023), for `probability_difference`.

    The answers are the two-digit years after the start year. The corrupted text starts in the year 01.
    """
    year_ids = tuple(encode_single_token(vocabulary, f"{year:02}") for year in range(100))

    def is_split_after_century(century: int, year: int) -> bool:
        return vocabulary.encode(f" {century}{year:02}", add_special_tokens=False)[1:] == [year_ids[year]]

    start_years = [
        (century, year)
        for century in CENTURIES
        if is_split_after_century(century, CORRUPTED_YEAR)
        for year in range(CORRUPTED_YEAR + 1, 99)
        if is_split_after_century(century, year)
    ]
    if not start_years:
        raise Refusal("no_year_tokens", "This model does not split a year into two tokens of two digits each.")
    rng, pairs = Random(seed), []
    for _ in range(pair_count):
        event, (century, start_year) = rng.choice(EVENTS), rng.choice(start_years)
        clean, corrupted = (
            GREATER_THAN_TEMPLATE.format(event=event, century=century, year=year)
            for year in (start_year, CORRUPTED_YEAR)
        )
        positive, negative = year_ids[start_year + 1 :], year_ids[: start_year + 1]
        pairs.append(Pair(clean=clean, corrupted=corrupted, positive=positive, negative=negative))
    return pairs
