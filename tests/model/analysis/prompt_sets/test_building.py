import csv
import io
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamglass.model import Refusal, analysis, load
from streamglass.model.analysis.prompt_sets.building import list_presets
from streamglass.model.analysis.prompt_sets.csv_parsing import parse_table
from streamglass.model.analysis.prompt_sets.templates import expand_template

MODEL = load("tiny-gpt")
HEADER = "clean,corrupted,positive,negative\n"
VALID_ROW = "The cat eats,The dog eats,fish,meat\n"
ROWS = [
    ["clean", "corrupted", "positive", "negative"],
    ["¿Dónde está el Louvre? Está en", "¿Dónde está el Kremlin? Está en", " París", " Moscú"],
    ["Hola, María.\nLa capital de España es", "Hola, María.\nLa capital de Japón es", " Madrid", " Tokio| Pekín"],
]
CAPITALS = {"France": "Paris", "Spain": "Madrid", "Italy": "Rome"}
TEMPLATE = {
    "clean": "The capital of {country} is",
    "corrupted": "The capital of {country2} is",
    "positive": "{city}",
    "negative": "{city2}",
    "slots": "country/city: France/Paris, Spain / Madrid, Italy/Rome,",
}


def format_csv(rows, **options):
    csv.writer(buffer := io.StringIO(), **options).writerows(rows)
    return buffer.getvalue()


def list_rows(model=MODEL, **arguments):
    return [list(row.values()) for row in analysis.build_prompt_set(model, **arguments).to_rows()]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (format_csv(ROWS, lineterminator="\n"), "utf-8"),
        (format_csv(ROWS) + ",,,\r\n\r\n", "utf-8-sig"),
        ("sep=;\r\n" + format_csv(ROWS, delimiter=";"), "cp1252"),
        (format_csv(ROWS, delimiter="\t"), "utf-16"),
        (format_csv([["My pairs"], [], *(["", *row[::-1], "Notes"] for row in ROWS)], quoting=csv.QUOTE_ALL), "utf-8"),
        ("\n".join(", ".join(f'"{cell}"' for cell in row) for row in [["Clean", *ROWS[0][1:]], *ROWS[1:]]), "utf-8"),
    ],
    ids=["clean", "excel-utf-8", "excel-spanish", "unicode-text", "title-and-other-columns", "padded"],
)
def test_saved_file_gives_its_cells(tmp_path, text, encoding):
    (path := tmp_path / "pairs.csv").write_bytes(text.encode(encoding))
    assert list_rows(table=path) == ROWS[1:]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.lists(st.text('a ,;\t"\né', max_size=5).map(lambda text: f"{text}x{text}"), min_size=4, max_size=4),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
)
def test_table_inverts_csv_writer(rows, delimiter):
    drafts = parse_table(format_csv([ROWS[0], *rows], delimiter=delimiter))
    assert [[item.clean, item.corrupted, item.positive, item.negative] for item in drafts] == rows


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("Today, the cat eats,Today, the dog eats,fish,meat", "extra_cells"),
        ('"The cat eats,The dog eats,fish,meat', "invalid_quotes"),
        ("The cat eats,The dog eats", "empty_cell"),
        ("The cat eats,The black dog eats,fish,meat", "unequal_pair"),
        ("The cat eats,The dog eats,zebras,meat", "not_one_token"),
        ("The cat eats,The dog eats,fish, fish", "contradictory_answer"),
        ("The cat eats,The dog eats,|,meat", "no_right_answer"),
        ("The cat eats ,The dog eats ,fish,meat", "trailing_space"),
    ],
)
def test_invalid_row_is_named_by_its_spreadsheet_number(row, code):
    with pytest.raises(Refusal, match=r"[Rr]ow 4\b") as error:
        list_rows(table=f'{HEADER}"A\nThe cat eats","A\nThe dog eats",fish,meat\n\n{row}\n{VALID_ROW}')
    assert error.value.code == code


def test_all_unequal_pairs_are_named():
    with pytest.raises(Refusal, match=r"Row 3: In pair 2, “A cat” has \d+ tokens.*: 4, 5\.") as error:
        list_rows(table=HEADER + (VALID_ROW + "A cat,A black cat,eats,\n") * 2 + "A black cat,A cat,eats,")
    assert error.value.code == "unequal_pairs"


def test_answer_takes_preferred_spelling_unless_it_has_leading_space():
    table = HEADER + "The cat eats,The dog eats,fish ,meat\n"
    table += "法国的首都是,日本的首都是,巴黎,东京\n法国的首都是,日本的首都是, Paris,"
    assert [row[2:] for row in list_rows(table=table)] == [[" fish", " meat"], ["巴黎", "东京"], [" Paris", ""]]


def test_encoder_pair_needs_aligned_mask():
    for row in ("the cat eats,the dog eats,fish", "the cat [MASK],the [MASK] eats,eats"):
        with pytest.raises(Refusal, match=r"Row 2: .*mask"):
            list_rows(load("tiny-bert"), table=HEADER + row)


def test_template_gives_every_combination_of_distinct_linked_values():
    assert list_rows(template=TEMPLATE) == [
        [f"The capital of {first} is", f"The capital of {second} is", f" {CAPITALS[first]}", f" {CAPITALS[second]}"]
        for first in CAPITALS
        for second in CAPITALS
        if first != second
    ]


def test_huge_template_is_sampled_by_seed_without_repetition():
    slots = "n：" + "，".join(map(str, range(3000))) + ', "a, b"'
    template = analysis.Template(
        clean=" ".join(f"{{n{index}}}" for index in range(32)), corrupted="", positive="", slots=slots
    )
    first, second, other = (expand_template(template, 256, seed) for seed in (0, 0, 1))
    assert first == second != other
    assert len(set(first)) == 256
    assert all(len(set(draft.clean.replace("a, b", "x").split())) == 32 for draft in first)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({}, "no_prompt_source"),
        ({"preset": "capitals", "table": HEADER}, "no_prompt_source"),
        ({"preset": "unknown"}, "unknown_preset"),
        ({"preset": "ioi"}, "unsupported_preset"),
        ({"preset": "capitals", "pair_count": 10**12}, "too_many_pairs"),
        ({"table": VALID_ROW}, "no_table_header"),
        ({"table": "clean,clean,corrupted,positive"}, "duplicate_column"),
        ({"table": HEADER}, "no_pairs"),
        ({"table": HEADER + VALID_ROW * 257}, "too_many_pairs"),
        ({"table": HEADER + "x" * 128 * 1024}, "table_too_large"),
        ({"table": HEADER + "a,b," + "|".join(map(str, range(201)))}, "too_many_answers"),
        ({"template": TEMPLATE | {"positive": "{town}"}}, "unknown_slot"),
        ({"template": TEMPLATE | {"slots": "France, Spain"}}, "invalid_slot_line"),
        ({"template": TEMPLATE | {"slots": "country/city: France/Paris, Spain"}}, "invalid_slot_value"),
        ({"template": TEMPLATE | {"slots": "country/city: France/Paris, France/Paris"}}, "too_few_values"),
        ({"template": TEMPLATE | {"slots": "country: a\ncountry: b"}}, "duplicate_slot"),
        ({"template": TEMPLATE | {"clean": "".join(f"{{city{index}}}" for index in range(33))}}, "too_many_slots"),
        (
            {"template": {"clean": "{a}" * 10_000, "corrupted": "", "positive": "", "slots": "a:" + "x" * 30_000}},
            "template_too_long",
        ),
    ],
)
def test_invalid_source_is_refused_quickly(arguments, code):
    start_time = time.process_time()
    with pytest.raises(Refusal) as error:
        analysis.build_prompt_set(MODEL, **arguments)
    assert error.value.code == code
    assert time.process_time() - start_time < 1


def test_presets_depend_on_model():
    assert list_presets(MODEL) == ["capitals", "induction"]
    assert list_presets(load("tiny-bert")) == list_presets(load("lesson")) == []


@pytest.mark.parametrize("preset", ["capitals", "induction"])
def test_tiny_gpt_solves_bundled_set_and_corruption_reverses_answer(preset):
    prompt_set = analysis.build_prompt_set(MODEL, preset)
    pairs, held_out_pairs = prompt_set["pairs"], prompt_set["held_out_pairs"]
    assert len(pairs) == len(held_out_pairs) == 16
    assert {pair["clean"] for pair in pairs}.isdisjoint(pair["clean"] for pair in held_out_pairs)
    for pair in pairs + held_out_pairs:
        clean, corrupted = (MODEL.run(pair[key])["logits"][-1] for key in ("clean", "corrupted"))
        assert clean[pair["positive"]] > clean[pair["negative"]], pair
        assert corrupted[pair["positive"]] < corrupted[pair["negative"]], pair
