"""Sentences about the habits of animals and people, and about common knowledge: colors and weekdays."""

from collections.abc import Iterator, Mapping
from itertools import pairwise, product

from .templates import Sentence, fill_template, parse_row, split_rows


def _index_rows(table: str) -> dict[str, str]:
    """Return the rows of `table` by their last English word."""
    return {parse_row(row)["en"].split()[-1]: row for row in split_rows(table)}


SUBJECT_ROWS = _index_rows("""
    the cat | el gato | el gat | 猫
    the dog | el perro | el gos | 狗
    the horse | el caballo | el cavall | 马
    the cow | la vaca | la vaca | 牛
    the sheep | la oveja | l'ovella | 羊
    the rabbit | el conejo | el conill | 兔子
    the bird | el pájaro | l'ocell | 鸟
    the boy | el niño | el nen | 男孩
    the girl | la niña | la nena | 女孩
    the man | el hombre | l'home | 男人
    the woman | la mujer | la dona | 女人
    the doctor | la médica | la metgessa | 医生
    the teacher | el maestro | el mestre | 老师
    the cook | el cocinero | el cuiner | 厨师
    the farmer | la agricultora | la pagesa | 农民
""")
ANIMALS, PEOPLE = tuple(SUBJECT_ROWS)[:7], tuple(SUBJECT_ROWS)[7:]

_ADJECTIVES = (  # masculine, feminine
    ("black | negro | negre | 黑", "black | negra | negra | 黑"),
    ("white | blanco | blanc | 白", "white | blanca | blanca | 白"),
    ("small | pequeño | petit | 小", "small | pequeña | petita | 小"),
)

_ANSWER_ROWS = _index_rows("""
    on the sofa | en el sofá | al sofà | 沙发 上
    on the bed | en la cama | al llit | 床 上
    on the rug | en la alfombra | a la catifa | 地毯 上
    on the chair | en la silla | a la cadira | 椅子 上
    on the mat | en la esterilla | a l'estora | 垫子 上
    on the grass | en la hierba | a l'herba | 草地 上
    on the straw | en la paja | a la palla | 稻草 上
    on the branch | en la rama | a la branca | 树枝 上
    on the roof | en el tejado | a la teulada | 屋顶 上
    in the garden | en el jardín | al jardí | 花园 里
    in the park | en el parque | al parc | 公园 里
    in the hospital | en el hospital | a l'hospital | 医院 里
    in the school | en la escuela | a l'escola | 学校 里
    in the kitchen | en la cocina | a la cuina | 厨房 里
    in the field | en el campo | al camp | 田 里
    fish | pescado | peix | 鱼
    meat | carne | carn | 肉
    bread | pan | pa | 面包
    rice | arroz | arròs | 米饭
    cheese | queso | formatge | 奶酪
    fruit | fruta | fruita | 水果
    hay | heno | fenc | 干草
    carrots | zanahorias | pastanagues | 胡萝卜
    seeds | semillas | llavors | 种子
    water | agua | aigua | 水
    milk | leche | llet | 牛奶
    juice | zumo | suc | 果汁
    tea | té | te | 茶
    coffee | café | cafè | 咖啡
    meows | maúlla | miola | 喵喵叫
    barks | ladra | borda | 汪汪叫
    neighs | relincha | renilla | 嘶鸣
    moos | muge | mugeix | 哞哞叫
    bleats | bala | bela | 咩咩叫
    hops | salta | salta | 蹦蹦跳跳
    flies | vuela | vola | 飞
""") | {"grazing": "grass | hierba | herba | 草"}

type AnswerWeights = Mapping[tuple[str, ...], Mapping[str, float]]  # subjects → answer → sampling weight

_HABIT_TEMPLATES: dict[str, AnswerWeights] = {
    # "bed" is the most frequent answer overall, so the model predicts it when attention to "cat" is ablated.
    "{S} sleeps {A}. | {S} duerme {A}. | {S} dorm {A}. | {S} 睡 在 {A} 。": {
        ("cat",): {"sofa": 12, "bed": 5, "rug": 2, "chair": 1.5, "garden": 1.5},
        ("dog",): {"rug": 10, "bed": 6, "sofa": 1, "garden": 3},
        ("horse", "cow", "sheep", "rabbit"): {"straw": 6, "grass": 4},
        ("bird",): {"branch": 8, "roof": 2},
        PEOPLE: {"bed": 17, "sofa": 2, "grass": 1},
    },
    "{S} sat {A}. | {S} se sentó {A}. | {S} es va asseure {A}. | {S} 坐 在 {A} 。": {
        ("cat", "dog"): {"mat": 7, "sofa": 2, "chair": 1},
        PEOPLE[:4]: {"chair": 6, "sofa": 3, "grass": 1},
    },
    "{S} eats {A}. | {S} come {A}. | {S} menja {A}. | {S} 吃 {A} 。": {
        ("cat",): {"fish": 7, "meat": 3},
        ("dog",): {"meat": 8, "bread": 2},
        ("horse",): {"hay": 6, "grazing": 3, "carrots": 1},
        ("cow", "sheep"): {"grazing": 7, "hay": 3},
        ("rabbit",): {"carrots": 7, "grazing": 3},
        ("bird",): {"seeds": 7, "bread": 2, "fruit": 1},
        PEOPLE: {"bread": 6, "rice": 4, "fruit": 3, "cheese": 3, "fish": 2, "meat": 2},
    },
    "{S} drinks {A}. | {S} bebe {A}. | {S} beu {A}. | {S} 喝 {A} 。": {
        ("cat",): {"milk": 6, "water": 4},
        ANIMALS[1:]: {"water": 1},
        PEOPLE[:2]: {"juice": 5, "milk": 3, "water": 2},
        PEOPLE[2:]: {"coffee": 5, "tea": 3, "water": 2},
    },
    "{S} plays {A}. | {S} juega {A}. | {S} juga {A}. | {S} 在 {A} 玩 。": {
        ("cat", "rabbit"): {"garden": 7, "kitchen": 3},
        ("dog", "boy", "girl"): {"park": 6, "garden": 4},
    },
    "{S} works {A}. | {S} trabaja {A}. | {S} treballa {A}. | {S} 在 {A} 工作 。": {
        ("doctor",): {"hospital": 1},
        ("teacher",): {"school": 1},
        ("cook",): {"kitchen": 1},
        ("farmer",): {"field": 1},
    },
    "{S} {A}. | {S} {A}. | {S} {A}. | {S} 在 {A} 。": {
        (animal,): {verb: 1}
        for animal, verb in zip(ANIMALS, ("meows", "barks", "neighs", "moos", "bleats", "hops", "flies"), strict=True)
    },
}

# People have no adjectives, and therefore fewer sentences.
_SUBJECT_WEIGHTS = {"cat": 3, "dog": 1.5} | dict.fromkeys(PEOPLE, 2)

_TIME_ADVERBS = ("today | hoy | avui | 今天", "now | ahora | ara | 现在", "sometimes | a veces | de vegades | 有时")

_COLOR_TEMPLATE = "{S} is {A}. | {S} es {A}. | {S} és {A}. | {S} 是 {A} 的 。"
_COLORS = {
    "the sky | el cielo | el cel | 天空": "blue | azul | blau | 蓝色",
    "the sea | el mar | el mar | 大海": "blue | azul | blau | 蓝色",
    "the grass | la hierba | l'herba | 草": "green | verde | verda | 绿色",
    "the snow | la nieve | la neu | 雪": "white | blanca | blanca | 白色",
    "the tomato | el tomate | el tomàquet | 番茄": "red | rojo | vermell | 红色",
    "the lemon | el limón | la llimona | 柠檬": "yellow | amarillo | groga | 黄色",
}

WEEKDAYS = split_rows("""
    Monday | lunes | dilluns | 星期一
    Tuesday | martes | dimarts | 星期二
    Wednesday | miércoles | dimecres | 星期三
    Thursday | jueves | dijous | 星期四
    Friday | viernes | divendres | 星期五
    Saturday | sábado | dissabte | 星期六
    Sunday | domingo | diumenge | 星期日
""")

_NEXT_DAY_TEMPLATES = (
    "after {S} comes {A}. | después del {S} viene el {A}. | després de {S} ve {A}. | {S} 之后 是 {A} 。",
    "today is {S}, and tomorrow is {A}. | hoy es {S} y mañana es {A}. | avui és {S} i demà és {A}."
    " | 今天 是 {S} ， 明天 是 {A} 。",
)


def generate_habit_sentences() -> Iterator[Sentence]:
    """Yield each habit with every adverb and adjective. The variant that has neither is never held out."""
    for base_template, weights_by_subjects in _HABIT_TEMPLATES.items():
        templates = [base_template, *(_prepend_row(adverb, base_template) for adverb in _TIME_ADVERBS)]
        for subjects, weights in weights_by_subjects.items():
            answer_weights = {_ANSWER_ROWS[answer]: weight for answer, weight in weights.items()}
            for subject in subjects:
                subject_rows = [SUBJECT_ROWS[subject], *(_add_adjectives(subject) if subject in ANIMALS else ())]
                for template, subject_row in product(templates, subject_rows):
                    is_base_variant = template == base_template and subject_row == SUBJECT_ROWS[subject]
                    total_weight = (8 if is_base_variant else 1) * _SUBJECT_WEIGHTS.get(subject, 1)
                    yield from fill_template(
                        template, subject_row, answer_weights, always_train=is_base_variant, total_weight=total_weight
                    )


def generate_common_knowledge_sentences() -> Iterator[Sentence]:
    for subject_row, color_row in _COLORS.items():
        yield from fill_template(_COLOR_TEMPLATE, subject_row, {color_row: 1}, always_train=True)
    for template in _NEXT_DAY_TEMPLATES:
        for day, next_day in pairwise([*WEEKDAYS, WEEKDAYS[0]]):
            yield from fill_template(template, day, {next_day: 1}, always_train=True)


def _add_adjectives(animal: str) -> Iterator[str]:
    """Yield the row of `animal` with each adjective."""
    noun = parse_row(SUBJECT_ROWS[animal])
    is_feminine = noun["es"].startswith("la ")  # each of these animals has the same gender in Spanish and Catalan
    for gender_forms in _ADJECTIVES:
        adjective = parse_row(gender_forms[is_feminine])
        yield (
            f"the {adjective['en']} {animal} | {noun['es']} {adjective['es']} | {noun['ca']} {adjective['ca']}"
            f" | {adjective['zh']} {noun['zh']}"
        )


def _prepend_row(prefix_row: str, template: str) -> str:
    prefixes = parse_row(prefix_row)
    return " | ".join(f"{prefixes[language]} {text}" for language, text in parse_row(template).items())
