"""Geographic facts, each with several templates. Within a language, no two landmarks end in the same word."""

from collections.abc import Iterator

from .templates import Sentence, fill_template, parse_row, split_rows

CITIES = {
    parse_row(row)["en"]: row
    for row in split_rows("""
        Paris | París | París | 巴黎
        Rome | Roma | Roma | 罗马
        London | Londres | Londres | 伦敦
        Barcelona | Barcelona | Barcelona | 巴塞罗那
        Madrid | Madrid | Madrid | 马德里
        Granada | Granada | Granada | 格拉纳达
        Beijing | Pekín | Pequín | 北京
        Shanghai | Shanghái | Xangai | 上海
        New York | Nueva York | Nova York | 纽约
        Athens | Atenas | Atenes | 雅典
        Moscow | Moscú | Moscou | 莫斯科
        Berlin | Berlín | Berlín | 柏林
        Agra | Agra | Agra | 阿格拉
        Tokyo | Tokio | Tòquio | 东京
        Lisbon | Lisboa | Lisboa | 里斯本
        Lima | Lima | Lima | 利马
        Vienna | Viena | Viena | 维也纳
    """)
}

LANDMARKS = {
    "the Eiffel Tower | la Torre Eiffel | la Torre Eiffel | 埃菲尔 铁塔": "Paris",
    "the Louvre | el Louvre | el Louvre | 卢浮宫": "Paris",
    "the Colosseum | el Coliseo | el Colosseu | 斗兽场": "Rome",
    "the Trevi Fountain | la Fontana de Trevi | la Fontana de Trevi | 特雷维 喷泉": "Rome",
    "Big Ben | el Big Ben | el Big Ben | 大本钟": "London",
    "Buckingham Palace | el Palacio de Buckingham | el Palau de Buckingham | 白金汉宫": "London",
    "the Sagrada Familia | la Sagrada Familia | la Sagrada Família | 圣家堂": "Barcelona",
    "Park Güell | el Parque Güell | el Parc Güell | 桂尔 公园": "Barcelona",
    "the Prado | el Prado | el Prado | 普拉多 博物馆": "Madrid",
    "the Alhambra | la Alhambra | l'Alhambra | 阿尔罕布拉宫": "Granada",
    "the Forbidden City | la Ciudad Prohibida | la Ciutat Prohibida | 故宫": "Beijing",
    "the Bund | el Bund | el Bund | 外滩": "Shanghai",
    "the Statue of Liberty | la Estatua de la Libertad | l'Estàtua de la Llibertat | 自由 女神像": "New York",
    "the Parthenon | el Partenón | el Partenó | 帕特农 神庙": "Athens",
    "the Kremlin | el Kremlin | el Kremlin | 克里姆林宫": "Moscow",
    "the Brandenburg Gate | la Puerta de Brandeburgo | la Porta de Brandenburg | 勃兰登堡门": "Berlin",
    "the Taj Mahal | el Taj Mahal | el Taj Mahal | 泰姬陵": "Agra",
}

_SPANISH = "Spanish | español | castellà | 西班牙语"
_GERMAN = "German | alemán | alemany | 德语"

COUNTRIES = {  # the capital, and the majority language
    "France | Francia | França | 法国": ("Paris", "French | francés | francès | 法语"),
    "Italy | Italia | Itàlia | 意大利": ("Rome", "Italian | italiano | italià | 意大利语"),
    "Spain | España | Espanya | 西班牙": ("Madrid", _SPANISH),
    "Germany | Alemania | Alemanya | 德国": ("Berlin", _GERMAN),
    "Greece | Grecia | Grècia | 希腊": ("Athens", "Greek | griego | grec | 希腊语"),
    "Russia | Rusia | Rússia | 俄罗斯": ("Moscow", "Russian | ruso | rus | 俄语"),
    "China | China | la Xina | 中国": ("Beijing", "Chinese | chino | xinès | 汉语"),
    "Japan | Japón | el Japó | 日本": ("Tokyo", "Japanese | japonés | japonès | 日语"),
    "England | Inglaterra | Anglaterra | 英格兰": ("London", "English | inglés | anglès | 英语"),
    "Portugal | Portugal | Portugal | 葡萄牙": ("Lisbon", "Portuguese | portugués | portuguès | 葡萄牙语"),
    "Peru | Perú | el Perú | 秘鲁": ("Lima", _SPANISH),
    "Austria | Austria | Àustria | 奥地利": ("Vienna", _GERMAN),
}

LOCATION_TEMPLATES = (
    "{S} is in {A}. | {S} está en {A}. | {S} és a {A}. | {S} 在 {A} 。",
    "{S} is located in {A}. | {S} se encuentra en {A}. | {S} es troba a {A}. | {S} 位于 {A} 。",
    "{S} is in the city of {A}. | {S} está en la ciudad de {A}. | {S} és a la ciutat de {A}."
    " | {S} 所在 的 城市 是 {A} 。",
    "you can see {S} in {A}. | puedes ver {S} en {A}. | pots veure {S} a {A}. | 我 知道 {S} 在 {A} 。",
    "to see {S}, go to {A}. | para ver {S}, ve a {A}. | per veure {S}, ves a {A}. | 想 看 {S} ， 就 去 {A} 。",
    "we visited {S} in {A}. | visitamos {S} en {A}. | vam visitar {S} a {A}. | 我们 参观 了 {S} ， 它 在 {A} 。",
    "where is {S}? It is in {A}. | ¿dónde está {S}? Está en {A}. | on és {S}? És a {A}. | {S} 在 哪里 ？ 在 {A} 。",
    "{S} is a famous sight in {A}. | {S} es un lugar famoso de {A}. | {S} és un lloc famós de {A}."
    " | {S} 很 有名 ， 它 位于 {A} 。",
)

CAPITAL_TEMPLATES = (
    "the capital of {S} is {A}. | la capital de {S} es {A}. | la capital de {S} és {A}. | {S} 的 首都 是 {A} 。",
    "{S} has its capital in {A}. | {S} tiene su capital en {A}. | {S} té la capital a {A}. | {S} 的 首都 在 {A} 。",
    "what is the capital of {S}? It is {A}. | ¿cuál es la capital de {S}? Es {A}. | quina és la capital de {S}? És {A}."
    " | {S} 的 首都 是 哪里 ？ 是 {A} 。",
    "we visited the capital of {S}, {A}. | visitamos la capital de {S}, {A}. | vam visitar la capital de {S}, {A}."
    " | 我们 去 了 {S} 的 首都 {A} 。",
)

LANGUAGE_TEMPLATES = (
    "in {S} they speak {A}. | en {S} se habla {A}. | a {S} es parla {A}. | {S} 人 说 {A} 。",
    "people in {S} speak {A}. | la gente de {S} habla {A}. | la gent de {S} parla {A}. | 在 {S} ， 人们 说 {A} 。",
    "the main language of {S} is {A}. | en {S} casi todos hablan {A}. | a {S} gairebé tothom parla {A}."
    " | {S} 的 主要 语言 是 {A} 。",
)

COUNTRY_TEMPLATES = (
    "{S} is the capital of {A}. | {S} es la capital de {A}. | {S} és la capital de {A}. | {S} 是 {A} 的 首都 。",
    LOCATION_TEMPLATES[0],
)

# By template group and index. "is in the city of" has a low weight, so that a city is the top prediction after "is in".
_TEMPLATE_WEIGHTS: dict[tuple[tuple[str, ...], int], float] = {
    (LOCATION_TEMPLATES, 0): 2.5,
    (LOCATION_TEMPLATES, 2): 0.3,
    (CAPITAL_TEMPLATES, 0): 2,
}


def generate_fact_sentences() -> Iterator[Sentence]:
    """Yield every fact with each of its templates.

    The first template is never held out. Neither is one that starts with a city or a country, because without a
    leading space that name is a different token, which occurs nowhere else.
    """
    facts: list[tuple[tuple[str, ...], str, str]]  # templates, subject row, answer row
    facts = [(LOCATION_TEMPLATES, landmark, CITIES[city]) for landmark, city in LANDMARKS.items()]
    for country, (capital, language_row) in COUNTRIES.items():
        facts += [
            (CAPITAL_TEMPLATES, country, CITIES[capital]),
            (COUNTRY_TEMPLATES, CITIES[capital], country),
            (LANGUAGE_TEMPLATES, country, language_row),
        ]
    for templates, subject_row, answer_row in facts:
        for index, template in enumerate(templates):
            always_train = index == 0 or templates is COUNTRY_TEMPLATES or template == CAPITAL_TEMPLATES[1]
            total_weight = _TEMPLATE_WEIGHTS.get((templates, index), 1)
            yield from fill_template(
                template, subject_row, {answer_row: 1}, always_train=always_train, total_weight=total_weight
            )
