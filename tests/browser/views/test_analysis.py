"""The analysis views display the values that the Python library computes."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from streamglass import static
from streamglass.model import load
from tests.browser.driver import IOI_EXPERIMENT, TRANSLATION_EXPERIMENT, encode_fragment
from tests.browser.firefox import REQUIRES_REQUEST_BODY

TOWER_EXPERIMENT = {"model": "tiny-gpt", "text": "The Eiffel Tower is located in"}
SOURCE_TEXT = "The Colosseum is located in"
ANALYSIS_IDS = ("why", "sweep", "patch", "finder", "neurons", "lens", "neighbours", "edit")


@pytest.fixture(scope="module")
def model():
    return load("tiny-gpt")


def compute_logit_difference(model, **interventions):
    """Return the logit of " Paris" minus that of " Rome", computed by the library."""
    (paris,), (rome,) = map(model.vocabulary.encode, (" Paris", " Rome"))
    logits = model.run(TOWER_EXPERIMENT["text"], **interventions)["logits"][-1]
    return float(logits[paris] - logits[rome])


def get_tool_rows(driver):
    return {name: values for name, *values in driver.get_table("tool")["rows"]}


def get_tool_panel(driver):
    return driver.page.locator("#tool")


def test_logit_attribution_identifies_name_mover_head(driver):
    driver.open_scene(IOI_EXPERIMENT)
    driver.click_control("Why?")
    driver.page.get_by_label("Token to set against it").select_option(label="·John")
    expect(get_tool_panel(driver)).to_contain_text("The parts add up to 2.006. The model says 2.006.")
    assert driver.get_drawn_text("tool")[:2] == ["+1.16", "head 9.6"]
    driver.click_target("tool", "decoder.9.self_attn/6")
    expect(driver.page.locator("#inspector h2")).to_have_text("Block 9: head 6")
    expect(get_tool_panel(driver)).to_contain_text("from reading “·Mary”")
    sources = get_tool_panel(driver).locator("sg-figure").nth(1).evaluate("(element) => element.figure.getTable().rows")
    assert [name for name, _ in sources if "John" in name] == ["·John (3)", "·John (9)"]


def test_ablation_sweep_shows_total_effect(driver, model):
    driver.open_scene(TOWER_EXPERIMENT, tool="why", token="Paris", versus="Rome")
    driver.click_control("Try every head")
    ablated_difference = compute_logit_difference(model, ablations=[{"station": "decoder.1.self_attn", "head": 2}])
    assert get_tool_rows(driver)["head 1.2"][:2] == pytest.approx(
        [ablated_difference, compute_logit_difference(model) - ablated_difference], abs=1e-3
    )


def test_translation_can_reorder_placeholders_and_controls(driver):
    source = "".join(path.read_text() for path in (Path(static.__file__).parent / "views" / "analysis").glob("*.js"))
    messages = {message: f"so {message}" for message in re.findall(r'"(\{(?:head|part)\} [^"]+)"', source)}
    messages["{token} against {versus}"] = "not {versus} but {token}"
    catalog = json.dumps({"messages": messages, "errors": {}})

    def inject_catalog(route):
        response = route.fetch()
        page = re.sub(r'(id="catalog"[^>]*>)[^<]*', lambda match: match[1] + catalog, response.text())
        route.fulfill(response=response, body=page)

    driver.page.route(f"{driver.url}/", inject_catalog)
    driver.open_scene(TOWER_EXPERIMENT, tool="why", station="decoder.1.self_attn", head=2)
    expect(get_tool_panel(driver)).to_contain_text("So head 1.2 gets")
    expect(get_tool_panel(driver)).to_contain_text(re.compile(r"So (head|FFN) [\d.]+ adds most"))
    assert get_tool_panel(driver).locator("select").first.get_attribute("aria-label") == "Token to set against it"
    driver.click_control("Try every head")
    expect(get_tool_panel(driver)).to_contain_text("So head")
    driver.select_menu_item("Tools", "Find heads")
    expect(get_tool_panel(driver)).to_contain_text("So head")


def test_encoder_analysis_at_unmasked_token_shows_hint(driver):
    driver.open_scene({"model": "tiny-bert", "text": "the cat sleeps"}, tool="why")
    expect(get_tool_panel(driver)).to_contain_text("This model answers at a [MASK].")


def test_job_can_be_canceled_and_restarted(driver):
    driver.open_scene(TRANSLATION_EXPERIMENT)
    driver.page.route("**/api/sweep", lambda route: None, times=1)  # The first request never completes.
    driver.page.get_by_role("button", name="Tools").click()
    driver.page.locator(":popover-open").get_by_text("Try every head").click()
    expect(get_tool_panel(driver).get_by_role("progressbar")).to_be_visible()
    driver.click_control("Cancel")
    expect(get_tool_panel(driver)).to_contain_text("Cancelled.")
    driver.click_control("Start again")
    expect(get_tool_panel(driver)).to_contain_text("matters most")


def test_ablation_sweep_runs_once_and_renders_incrementally(driver):
    requested_endpoints = []
    driver.page.on("request", lambda request: requested_endpoints.append(request.url.rpartition("/")[2]))
    driver.open_scene(IOI_EXPERIMENT, tool="why", versus="John")
    driver.page.get_by_role("button", name="Try every head").click()
    is_partial_script = """() => {
        const totals = document.querySelector("#tool sg-figure").figure.getTable().rows.map((row) => row[1]);
        return totals.length === 144 && totals[0] === null && totals[143] !== null;
    }"""
    driver.page.wait_for_function(is_partial_script)
    expect(get_tool_panel(driver)).to_contain_text("matters most", timeout=60_000)
    assert get_tool_rows(driver)["head 10.7"] == pytest.approx([2.808, 2.006 - 2.808, -1.028], abs=2e-3)
    assert requested_endpoints.count("sweep") == 1


def test_patching_grid_cell_applies_its_patch(driver, model):
    driver.open_scene(TOWER_EXPERIMENT, tool="patch")
    driver.page.get_by_label("The other text").fill(SOURCE_TEXT)
    driver.click_control("Compare")
    expect(get_tool_panel(driver)).to_contain_text("These have 6 and 5 tokens")
    driver.click_control("Patch the residual stream")
    patch = {"source": {"text": SOURCE_TEXT}, "name": "decoder.0.ffn.stream", "position": 2}
    assert get_tool_rows(driver)["·Eiffel"] == [None] * 7
    assert get_tool_rows(driver)["·Tower/·Colosseum"][2] == pytest.approx(
        compute_logit_difference(model, patches=[patch]) - compute_logit_difference(model), abs=1e-3
    )
    driver.click_target("tool", "cells", 2, 2)
    assert driver.get_scene_state()["experiment"]["patches"] == [patch]
    assert driver.get_chip_labels() == [f"residual stream after FFN 0 patched at token 2 from “{SOURCE_TEXT}”"]
    assert next(iter(driver.get_probabilities())) == "·Rome"
    driver.click_control("Next token")
    expect(get_tool_panel(driver)).to_contain_text("Only typed tokens are compared")
    expect(get_tool_panel(driver)).to_contain_text("These have 6 and 5 tokens")


@REQUIRES_REQUEST_BODY
@pytest.mark.parametrize("tool", ["sweep", "patch"])
def test_long_sweep_marks_estimates_until_all_are_exact(driver, model, tool):
    def send_budget(max_flops):
        def replace_budget(route):
            body = route.request.post_data_json
            route.continue_(post_data=body | {"refinement": body["refinement"] | {"max_flops": max_flops}})

        driver.page.route(re.compile("/api/(sweep|patching)$"), replace_budget, times=1)

    def list_cells():
        return [cell for row in get_tool_rows(driver).values() for cell in row]

    def count_estimates(texts):
        return sum(str(text).startswith("≈") for text in texts)

    send_budget(1)
    selection = {"token": "Paris", "versus": "Rome", "other": {"text": SOURCE_TEXT}, "patching": "stream"}
    driver.open_scene(TOWER_EXPERIMENT, tool=tool, **selection)
    expect(get_tool_panel(driver)).to_contain_text("are estimates")
    cells_per_value = 2 if tool == "sweep" else 1
    first_cells = list_cells()
    assert count_estimates(first_cells) == cells_per_value * count_estimates(driver.get_drawn_text("tool")) > 0
    send_budget(1)
    driver.click_control("Compute more")
    assert count_estimates(list_cells()) == count_estimates(first_cells) - cells_per_value

    driver.page.route(re.compile("/api/(sweep|patching)$"), lambda route: None, times=1)  # It never completes.
    driver.page.get_by_role("button", name="Compute more").click()
    driver.click_control("Cancel")
    assert count_estimates(list_cells()) == count_estimates(first_cells) - cells_per_value
    driver.click_control("Compute more")
    expect(get_tool_panel(driver)).not_to_contain_text("≈")
    assert all(cell == first or count_estimates([first]) for cell, first in zip(list_cells(), first_cells, strict=True))
    assert count_estimates([*list_cells(), *driver.get_drawn_text("tool")]) == 0
    if tool == "sweep":
        expected = compute_logit_difference(model, ablations=[{"station": "decoder.1.self_attn", "head": 2}])
        assert get_tool_rows(driver)["head 1.2"][0] == pytest.approx(expected, abs=1e-3)


def test_head_patterns_view_badges_and_ablates_induction_heads(driver):
    driver.open_scene(TOWER_EXPERIMENT, tool="finder")
    badged_scores = {name: score for name, (score,) in get_tool_rows(driver).items() if score >= 0.4}
    assert badged_scores
    assert sorted(word for word in driver.get_drawn_text("tool") if "%" in word) == sorted(
        f"{score:.0%}" for score in badged_scores.values()
    )
    driver.click_control("Switch the badged heads off")
    assert driver.get_chip_labels() == [f"{name} off" for name in badged_scores]
    driver.click_control("First token")
    expect(get_tool_panel(driver)).to_contain_text("attention sink")


def test_neurons_view_shows_activations_and_scales_neuron(driver, model):
    driver.open_scene(TOWER_EXPERIMENT, station="decoder.0.ffn", position=2)
    driver.click_control("Neurons")
    name, (_, activation) = list(get_tool_rows(driver).items())[1]
    neuron = int(name.removeprefix("#"))
    assert activation == pytest.approx(model.run(TOWER_EXPERIMENT["text"])["decoder.0.ffn.act"][2, neuron], abs=1e-4)
    driver.click_target("tool", f"neuron {neuron}")
    driver.click_control("× 5")
    assert driver.get_chip_labels() == [f"FFN 0 neuron {neuron} × 5"]
    driver.click_control("Normal")
    assert "neurons" not in driver.get_scene_state()["experiment"]


def test_logit_lens_matches_output_and_tracks_token(driver):
    driver.open_scene(TOWER_EXPERIMENT, tool="lens")
    top_prediction, second_prediction = list(driver.get_probabilities().items())[:2]
    assert get_tool_rows(driver)["FFN 2"][-1] == f"{top_prediction[0]} {top_prediction[1]:.1%}"
    driver.click_control("Follow one token")
    driver.page.get_by_label("Token to follow").select_option(label=second_prediction[0])
    driver.wait_until_rendered()
    assert get_tool_rows(driver)["FFN 2"] == pytest.approx([second_prediction[1], 2], abs=1e-5)


def test_embedding_neighbors_match_cosine_similarity_and_navigate(driver, model):
    driver.open_scene(TOWER_EXPERIMENT, tool="neighbours", row="Paris")
    name, (similarity,) = next(iter(get_tool_rows(driver).items()))
    embedding_matrix, (paris,) = model.weights["embed.token"], model.vocabulary.encode(" Paris")
    cosines = (
        embedding_matrix
        @ embedding_matrix[paris]
        / ((embedding_matrix**2).sum(axis=1) * (embedding_matrix[paris] ** 2).sum()) ** 0.5
    )
    nearest_id = cosines.argsort()[-2]
    assert similarity == pytest.approx(cosines[nearest_id], abs=1e-5)
    driver.click_target("tool", f"token {nearest_id}")
    expect(get_tool_panel(driver).locator("h2")).to_have_text(f"Tokens like “{name}”")


def test_fact_edit_changes_prediction_and_persists_in_link(driver):
    driver.open_scene(TOWER_EXPERIMENT, tool="edit")
    driver.click_control("Edit")
    expect(get_tool_panel(driver)).to_contain_text(
        "Other phrasings that follow: 3 of 3. Other facts that stay: 3 of 3."
    )
    driver.click_control("Use the edited model")
    driver.open_scene(driver.get_scene_state()["experiment"] | {"text": TOWER_EXPERIMENT["text"]})
    assert driver.get_chip_labels() == ["edit: Eiffel Tower → Rome"]
    assert next(iter(driver.get_probabilities())) == "·Rome"


def test_failed_fact_edit_is_reported_and_escapes_markup(driver):
    fact = {
        "prompt": "The Eiffel Tower is located in",
        "subject": "Eiffel Tower",
        "answer": "Rome",
        "unrelated": "<b>{answer}",
    }
    driver.open_scene(TOWER_EXPERIMENT | {"ablations": [{"station": "decoder.0.ffn"}]}, tool="edit", fact=fact)
    expect(get_tool_panel(driver)).to_contain_text("The edit did not take")
    expect(get_tool_panel(driver)).to_contain_text("your other changes may be in its way")
    expect(get_tool_panel(driver).get_by_role("rowheader", name="<b>{answer}")).to_be_visible()
    expect(get_tool_panel(driver).get_by_role("rowheader", name=fact["prompt"])).to_have_count(
        1
    )  # The prompt is not repeated as a phrasing.


@pytest.mark.parametrize(
    ("experiment", "subject", "answer"),
    [({"model": "lesson", "text": "casa"}, "casa", "red"), ({"model": "bert", "text": "the cat [MASK]"}, "cat", "the")],
    ids=["encoder-decoder, one token", "encoder"],
)
def test_analysis_views_support_other_families_and_phone_width(create_driver, url, experiment, subject, answer):
    driver = create_driver(url, 390, 800)
    fact = {"prompt": experiment["text"], "subject": subject, "answer": answer}
    driver.open_scene(experiment, other={"text": subject}, patching="head", fact=fact)
    for tool_id in ANALYSIS_IDS:
        driver.page.evaluate(
            "(link) => (location.hash = link)",
            encode_fragment(experiment, **driver.get_scene_state()["selection"] | {"tool": tool_id}),
        )
        driver.wait_until_rendered()
        expect(get_tool_panel(driver).locator("canvas, .edit-results").first).to_be_visible()
        expect(get_tool_panel(driver).get_by_role("alert")).to_have_count(0)
        assert not {"NaN", "undefined"} & set(get_tool_panel(driver).inner_text().split()), tool_id
        assert driver.page.evaluate("document.documentElement.scrollWidth") <= 390, tool_id
    expect(get_tool_panel(driver).locator(".edit-results .note").first).to_have_css(
        "overflow-wrap", "normal"
    )  # Words are not broken.


def test_typed_token_takes_more_probable_spelling_and_offers_other(driver):
    experiment = {"model": "gpt2", "text": "The siege lasted from the year 1732 to the year 17"}
    driver.open_scene(experiment, tool="why", token="60", versus="20")
    expect(get_tool_panel(driver).locator("h2")).to_have_text("Why “60”, not “20”?")
    expect(get_tool_panel(driver)).to_contain_text("The model says 3.614.")
    driver.click_control("Use “·60” instead")
    driver.click_control("Use “·20” instead")
    expect(get_tool_panel(driver)).to_contain_text("The model says 1.422.")


def test_question_is_reset_when_input_changes(driver):
    driver.open_scene(TOWER_EXPERIMENT, tool="why", token="Paris", versus="Rome")
    driver.fill_text("The cat sleeps on the")
    expect(get_tool_panel(driver).locator("h2")).to_have_text("Why “·sofa”, not “·bed”?")
    driver.page.get_by_label("Token to explain").select_option(label="·bed")
    driver.click_control("Next token")
    expect(get_tool_panel(driver).locator("h2")).to_contain_text("Why “.”")


def test_token_is_not_compared_with_itself(driver):
    driver.open_scene({"model": "tiny-gpt", "text": "The cat sleeps on the"}, tool="why", token="bed", versus="bed")
    expect(get_tool_panel(driver).locator("h2")).to_have_text("Why “·bed”, not “·sofa”?")
    expect(get_tool_panel(driver)).to_contain_text("“·bed” cannot be set against itself")


def test_patch_chips_and_errors_name_their_source(driver):
    driver.expected_failures.append(422)
    text = "The cat sleeps on the sofa. The dog sleeps on the"
    sources = [text.replace("dog", "cow"), text.replace("cat", "cow"), "A cow eats. A horse eats. A dog sleeps on a"]
    patches = [{"source": {"text": source}, "name": "decoder.0.ffn.write", "position": 4} for source in sources]
    driver.open_scene({"model": "tiny-gpt", "text": text, "patches": patches})
    assert driver.get_chip_labels() == [
        "FFN 0 patched at token 4 from “…The cow sleeps…”",
        "FFN 0 patched at token 4 from “The cow sleeps…”",
        "FFN 0 patched at token 4 from “A cow eats … sleeps on a”",
    ]
    driver.fill_text("The cat")
    expect(driver.page.locator("#status")).to_contain_text(f"The patch from “{sources[0]}” is for position 4")


def test_edit_to_current_answer_is_reported_as_unchanged(driver):
    fact = {"prompt": TOWER_EXPERIMENT["text"], "subject": "Eiffel Tower", "answer": "Paris"}
    driver.open_scene(TOWER_EXPERIMENT, tool="edit", fact=fact)
    expect(get_tool_panel(driver)).to_contain_text("The model already said “Paris”")
    expect(get_tool_panel(driver).locator(".edit-results").first.locator(".note")).to_have_text(["unchanged"] * 3)


def test_token_picker_focuses_its_word_input(driver):
    driver.open_scene(TOWER_EXPERIMENT, tool="why")
    driver.page.locator("#tool select").first.select_option(label="Type one…")
    expect(driver.page.locator("#tool .token-input")).to_be_focused()


@pytest.mark.parametrize("tool", ["leak", "loss"])
def test_translator_without_target_asks_for_it(driver, tool):
    driver.open_scene({"model": "tiny-translator", "text": "me gusta la casa roja"}, tool=tool)
    expect(driver.page.locator("#tool .hint")).to_contain_text("Fill in Target")
