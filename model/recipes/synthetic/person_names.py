"""Person names and their sentence templates. The two parts are independent, so completing a name requires copying."""

from random import Random

from .templates import is_text_held_out, parse_row, split_rows

type PersonName = tuple[str, str]

FIRST_NAMES = "Joana Maria Marta Laura Anna Mary Emma Alice Lucía Núria John Peter Harry David Jordi Pau Pablo Carlos"
SURNAMES = "Puig Vila Serra Ferrer Soler Costa García López Pérez Martín Ruiz Smith Jones Brown Potter Wang Chen Lee"
CHINESE_SURNAMES = "王 李 张 刘 陈 杨 赵 周"
CHINESE_GIVEN_NAMES = "小明 小红 建国 丽娜 志强 秀英 晓东 雨欣"

KNOWN_NAME_PARTS = {  # the first and the second part of a name
    "latin": (FIRST_NAMES.split(), SURNAMES.split()),
    "chinese": (CHINESE_SURNAMES.split(), CHINESE_GIVEN_NAMES.split()),
}
EXAMPLE_NAME = ("Joana", "Puig")  # held out, because the examples use it to demonstrate copying

NAME_TEMPLATES = [
    parse_row(row)
    for row in split_rows("""
        {N} is here. | {N} está aquí. | {N} és aquí. | {N} 在 这里 。
        {N} reads a book. | {N} lee un libro. | {N} llegeix un llibre. | {N} 在 看 书 。
        {N} has a dog. | {N} tiene un perro. | {N} té un gos. | {N} 有 一只 狗 。
        {N} lives in the city. | {N} vive en la ciudad. | {N} viu a la ciutat. | {N} 住 在 城市 里 。
        {N} went home. | {N} se fue a casa. | {N} va anar a casa. | {N} 回家 了 。
        My name is {N}. | Me llamo {N}. | Em dic {N}. | 我 叫 {N} 。
        My friend is called {N}. | Mi colega se llama {N}. | Ha arribat {N}. | 我 的 朋友 叫 {N} 。
        Yesterday I met {N}. | Ayer conocí a {N}. | Ahir vaig conèixer {N}. | 昨天 我 见到 了 {N} 。
        Hello, {N}! | ¡Hola, {N}! | Hola, {N}! | 你好 ， {N} ！
        Thank you, {N}. | Gracias, {N}. | Gràcies, {N}. | 谢谢 你 ， {N} 。
    """)
]

_ONSETS = [*"bcdfghjklmnpqrstvwxyz" * 2, *"lmnrst" * 2, "ch", "sh", "th", "br", "tr", "st", "gu", "qu", "ll", "zh"]
_VOWELS = [*"aeiou" * 6, "y", "ai", "ia", "ie", "ou", "ue", "ee", "oo"]
_CODAS = [*[""] * 24, *"nnrrssllmtdkgzxch", "ng", "tt", "ck"]
_ACCENTED_LETTERS = "áéíóúàèòïüñç" * 4 + "âêîôûäëöãõåøæýčšžřěłńśżşğőűăğ"
_ALPHABETS = (
    *["abcdefghijklmnopqrstuvwxyz"] * 3,
    *["абвгдежзийклмнопрстуфхцчшщыэюя"] * 2,
    "αβγδεζηθικλμνξοπρστυφχψωάέίόή",
)


def sample_name(rng: Random, language: str) -> PersonName:
    """Return a training name, never a held-out one. Each part is either a known name or a pseudoword."""
    is_chinese = language == "zh" and rng.random() < 0.8
    sample_new_part = sample_chinese_pseudoword if is_chinese else sample_pseudoword
    while True:
        first_part, second_part = (
            rng.choice(known_parts) if rng.random() < 0.3 else sample_new_part(rng)
            for known_parts in KNOWN_NAME_PARTS["chinese" if is_chinese else "latin"]
        )
        if first_part != second_part and not is_name_held_out((first_part, second_part)):
            return first_part, second_part


def is_name_held_out(name: PersonName) -> bool:
    return name == EXAMPLE_NAME or is_text_held_out(" ".join(name))


def sample_pseudoword(rng: Random) -> str:
    """Return a capitalized word: usually one to three syllables, otherwise random letters of one alphabet."""
    if rng.random() < 0.18:
        return "".join(rng.choices(rng.choice(_ALPHABETS), k=rng.randint(3, 7))).capitalize()
    syllable_count = rng.choice((1, 2, 2, 3))
    segments = [rng.choice(choices) for _ in range(syllable_count) for choices in (_ONSETS, _VOWELS, _CODAS)]
    if syllable_count > 1 and rng.random() < 0.2:
        segments[0] = ""
    if rng.random() < 0.35:
        segments[rng.choice((0, *range(len(segments))))] = rng.choice(_ACCENTED_LETTERS)
    return "".join(segments).capitalize()


def sample_chinese_pseudoword(rng: Random) -> str:
    """Return one or two of the 3,700 most frequent characters, which are the first level of GB 2312."""
    byte_pairs = [(rng.randrange(0xB0, 0xD7), rng.randrange(0xA1, 0xFF)) for _ in range(rng.choice((1, 1, 2)))]
    return "".join(bytes(byte_pair).decode("gb2312") for byte_pair in byte_pairs)
