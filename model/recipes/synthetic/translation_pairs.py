"""Spanish sentences with their English translations, from a small grammar with agreement and word reordering."""

from dataclasses import dataclass
from random import Random

from .templates import is_text_held_out

EXAMPLE_SENTENCE = "me gusta la casa roja"  # held out, because the examples use it to demonstrate generalization

type Lexicon = list[list[str]]  # the forms of each entry


@dataclass(frozen=True)
class TranslationPair:
    spanish: str
    english: str
    is_plural: bool = False
    is_feminine: bool = False


def _parse_lexicon(entries: str) -> Lexicon:
    return [entry.split() for entry in entries.split(",")]


# The article, then singular and plural in Spanish and in English.
ANIMALS = _parse_lexicon("""
    el gato gatos cat cats, el perro perros dog dogs, el caballo caballos horse horses, el pájaro pájaros bird birds,
    la vaca vacas cow cows, la oveja ovejas sheep sheep, el ratón ratones mouse mice, la tortuga tortugas turtle turtles
""")
PEOPLE = _parse_lexicon("""
    el niño niños boy boys, la niña niñas girl girls, el hombre hombres man men, la mujer mujeres woman women
""")
OBJECTS = _parse_lexicon("""
    la casa casas house houses, la mesa mesas table tables, la silla sillas chair chairs, la flor flores flower flowers,
    la puerta puertas door doors, la manzana manzanas apple apples, la camisa camisas shirt shirts,
    el coche coches car cars, el libro libros book books, el sofá sofás sofa sofas, el árbol árboles tree trees,
    el barco barcos boat boats, el sombrero sombreros hat hats
""")

# English, then Spanish: masculine and feminine singular, and masculine and feminine plural.
QUALITIES = _parse_lexicon("""
    big grande grande grandes grandes, small pequeño pequeña pequeños pequeñas, old viejo vieja viejos viejas,
    pretty bonito bonita bonitos bonitas, ugly feo fea feos feas
""")
COLORS = _parse_lexicon("""
    red rojo roja rojos rojas, white blanco blanca blancos blancas, black negro negra negros negras,
    green verde verde verdes verdes, blue azul azul azules azules, yellow amarillo amarilla amarillos amarillas
""")
TRAITS = _parse_lexicon(
    "tall alto alta altos altas, happy feliz feliz felices felices, small pequeño pequeña pequeños pequeñas"
)
DEFINITE_ARTICLE = ["the", "el", "la", "los", "las"]
DETERMINERS = [DEFINITE_ARTICLE] * 3 + _parse_lexicon(
    "a un una unos unas, my mi mi mis mis, this este esta estos estas"
)
_ENGLISH_PLURAL_DETERMINERS = {"a": "some", "this": "these"}

DATIVE_PRONOUNS = _parse_lexicon("me i, te you, nos we, les they")
SUBJECT_PRONOUNS = ("i", "you", "we", "they")
# The English base form and third person singular, then Spanish for the four pronouns and the third person singular.
VERBS = _parse_lexicon("""
    have has tengo tienes tenemos tienen tiene, want wants quiero quieres queremos quieren quiere,
    see sees veo ves vemos ven ve, buy buys compro compras compramos compran compra
""")
CONJUNCTIONS = _parse_lexicon("y and, pero but")


def sample_translation_pair(rng: Random, clause_count: int = 1, *, held_out: bool = False) -> TranslationPair:
    """Return a sentence of `clause_count` clauses from the training split, or if `held_out` from the held-out split."""
    while True:
        is_noun_phrase = clause_count == 1 and rng.random() < 0.1
        pair = _sample_noun_phrase(rng, ANIMALS + OBJECTS) if is_noun_phrase else _sample_clause(rng)
        for _ in range(clause_count - 1):
            (spanish_conjunction, english_conjunction), clause = rng.choice(CONJUNCTIONS), _sample_clause(rng)
            pair = TranslationPair(
                f"{pair.spanish} {spanish_conjunction} {clause.spanish}",
                f"{pair.english} {english_conjunction} {clause.english}",
            )
        if is_source_held_out(pair.spanish) == held_out:
            return pair


def is_source_held_out(spanish: str) -> bool:
    return is_text_held_out(spanish) or EXAMPLE_SENTENCE in spanish


def _sample_clause(rng: Random) -> TranslationPair:
    samplers = 2 * [_sample_gustar_clause] + [_sample_copular_clause] + 2 * [_sample_transitive_clause]
    return rng.choice(samplers)(rng, is_negated=rng.random() < 0.2)


def _sample_gustar_clause(rng: Random, is_negated: bool) -> TranslationPair:
    """Return a clause like "me gusta la casa" or "la casa me gusta", whose subject is the object in English."""
    noun_phrase = _sample_noun_phrase(rng, ANIMALS + OBJECTS)
    spanish_pronoun, english_subject = rng.choice(DATIVE_PRONOUNS)
    verb_phrase = f"{'no ' * is_negated}{spanish_pronoun} gusta{'n' * noun_phrase.is_plural}"
    spanish = f"{verb_phrase} {noun_phrase.spanish}" if rng.random() < 0.85 else f"{noun_phrase.spanish} {verb_phrase}"
    return TranslationPair(spanish, f"{english_subject} {'do not ' * is_negated}like {noun_phrase.english}")


def _sample_copular_clause(rng: Random, is_negated: bool) -> TranslationPair:
    """Return a clause like "las casas son rojas"."""
    subject = _sample_noun_phrase(rng, ANIMALS + OBJECTS, adjective_probability=0.3)
    unused_adjectives = [entry for entry in QUALITIES + COLORS if entry[0] not in subject.english.split()]
    english_adjective, *spanish_forms = rng.choice(unused_adjectives)
    spanish_adjective = spanish_forms[2 * subject.is_plural + subject.is_feminine]
    spanish_verb, english_verb = ("son", "are") if subject.is_plural else ("es", "is")
    return TranslationPair(
        f"{subject.spanish} {'no ' * is_negated}{spanish_verb} {spanish_adjective}",
        f"{subject.english} {english_verb} {'not ' * is_negated}{english_adjective}",
    )


def _sample_transitive_clause(rng: Random, is_negated: bool) -> TranslationPair:
    """Return a clause like "tengo un gato" or "la niña tiene un gato"."""
    direct_object = _sample_noun_phrase(rng, ANIMALS + OBJECTS)
    base_form, third_singular_form, *spanish_forms = rng.choice(VERBS)
    if rng.random() < 0.5:
        person_index = rng.randrange(len(SUBJECT_PRONOUNS))
        subject = TranslationPair("", SUBJECT_PRONOUNS[person_index])
    else:
        subject = _sample_noun_phrase(rng, PEOPLE, adjective_probability=0.3, adjectives=TRAITS)
        person_index = 3 if subject.is_plural else 4
    auxiliary, english_verb = ("does not", third_singular_form) if person_index == 4 else ("do not", base_form)
    return TranslationPair(
        f"{subject.spanish} {'no ' * is_negated}{spanish_forms[person_index]} {direct_object.spanish}".strip(),
        f"{subject.english} {f'{auxiliary} {base_form}' if is_negated else english_verb} {direct_object.english}",
    )


def _sample_noun_phrase(
    rng: Random, nouns: Lexicon, adjective_probability: float = 0.75, adjectives: Lexicon = QUALITIES + COLORS
) -> TranslationPair:
    """Return a phrase like "la casa roja". In Spanish, the adjective follows the noun and all words agree with it."""
    article, *noun_forms = rng.choice(nouns)
    is_plural, is_feminine = rng.random() < 0.35, article == "la"
    form_index = 1 + 2 * is_plural + is_feminine
    determiner_forms = rng.choice(DETERMINERS)
    spanish_words, english_words = [determiner_forms[form_index], noun_forms[is_plural]], [noun_forms[2 + is_plural]]
    if rng.random() < adjective_probability:
        adjective_forms = rng.choice(adjectives)
        spanish_words.append(adjective_forms[form_index])
        english_words.insert(0, adjective_forms[0])
    determiner = determiner_forms[0]
    if is_plural:
        determiner = _ENGLISH_PLURAL_DETERMINERS.get(determiner, determiner)
    if determiner == "a" and english_words[0][0] in "aeiou":
        determiner = "an"
    return TranslationPair(" ".join(spanish_words), " ".join([determiner, *english_words]), is_plural, is_feminine)
