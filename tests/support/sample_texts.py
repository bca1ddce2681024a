"""Model-written texts in several languages, each longer than the minimum training text."""

ENGLISH_TEMPLATE = (
    "The train left the station at seven, and the town was still asleep when it crossed the river.\n"
    "Along the line the farmers were already at work, loading crates of apples onto their carts.\n"
    "By noon the travellers reached the coast, and one of them wrote down the word {word} in a notebook.\n"
    "They walked along the harbour until the evening, then found a small hotel behind the market.\n"
)
MARKDOWN = (
    "# Notes\n\n- “Bring the *blue* folder,” she said — and don’t forget the keys.\n- See [the plan](plan.md).\n\n"
    "## Costs\n\n| item | price |\n| --- | --- |\n| `tea` | 2 |\n| `bread` | 3 |\n\n"
    "> It’s cheaper than last year’s “special offer”, isn’t it?\n\n"
    "1. Open the window.\n2. Water the plants, and **close** the door when you leave the house.\n"
)
CZECH = (
    "Babička každé ráno chodila přes náměstí k řece, kde už čekali rybáři se svými loďkami.\n"
    "Děti běžely za ní a křičely, že chtějí vidět, jak se vytahují těžké sítě plné kaprů.\n"
    "Odpoledne začalo pršet, a tak se všichni vrátili domů, uvařili čaj a četli si pohádky.\n"
    "Večer přišel dědeček z lesa, přinesl košík hub a dlouho vyprávěl o svém mládí.\n"
)
TURKISH = (
    "Büyükannem her sabah çarşıdan geçip ırmağın kıyısına yürür, balıkçıların dönüşünü beklerdi.\n"
    "Çocuklar arkasından koşar, ağların sudan nasıl çıkarıldığını görmek için bağırırlardı.\n"
    "Öğleden sonra yağmur başladı; herkes eve döndü, çay demledi ve eski masalları okudu.\n"
    "Akşam dedem İstanbul'dan geldi ve gençliğini uzun uzun anlattı.\n"
)
FRENCH = (
    "Chaque matin, ma grand-mère traversait le marché pour aller à la rivière, où les pêcheurs étaient déjà prêts.\n"
    "Les élèves couraient derrière elle, car ils voulaient voir les filets chargés de poissons argentés.\n"
    "L’après-midi, il a commencé à pleuvoir, et ça a duré jusqu’au dîner. On a préparé du thé près de la fenêtre.\n"
)
RUSSIAN = (
    "Каждое утро бабушка шла через площадь к реке, где рыбаки уже готовили свои лодки.\n"
    "Дети бежали за ней и кричали, что хотят посмотреть, как вытаскивают тяжёлые сети.\n"
    "После обеда пошёл дождь, и все вернулись домой, заварили чай и читали сказки.\n"
    "Вечером дедушка принёс из леса корзину грибов и долго рассказывал о своей молодости.\n"
)
KOREAN = (
    "할머니는 아침마다 시장을 지나 강가로 걸어가셨다. 어부들은 벌써 배를 준비하고 있었다.\n"
    "아이들은 뒤를 따라 달리며 그물을 보고 싶다고 소리쳤다. 오후에는 비가 내려서 모두 집으로 돌아왔다.\n"
) * 3
JAPANESE = (
    "おばあさんは毎朝、市場を通って川まで歩きました。漁師たちはもう船の準備をしていました。\n"
    "子どもたちは後ろを走りながら、網を見たいと叫びました。午後は雨が降ったので、みんな家に帰りました。\n"
) * 4
TRADITIONAL_CHINESE = (
    "奶奶每天早上穿過市場走到河邊，漁夫們已經在準備他們的小船了。\n"
    "孩子們跟在後面跑，說想看看漁網是怎麼拉上來的。下午開始下雨，大家都回家喝茶、讀故事。\n"
) * 5
