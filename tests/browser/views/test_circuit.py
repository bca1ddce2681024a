"""The circuit view and the head grid display the values that the Python library computes."""

import pytest
from playwright.sync_api import expect

from streamglass.model import analysis, load
from tests.browser.driver import CAT_EXPERIMENT, TRANSLATION_EXPERIMENT
from tests.browser.export.test_export import ExportDialog, list_svg_texts
from tests.browser.layout_audit import audit_export, audit_layout

EXPERIMENT = {"model": "tiny-gpt", "text": "The capital of France is"}
SELECTION = {"tool": "circuit", "prompts": {"choice": "capitals", "pairCount": 4}}
# Draws seeded random circuits of GPT-2's shape, and returns the violated invariants.
CHECK_RANDOM_GRAPHS_SCRIPT = """async () => {
    const staticUrl = document.querySelector("link[rel=icon]").href;
    const { createGraphFigure } = await import(new URL("views/circuit/graph-figure.js", staticUrl));
    const { getEdgeId, getNodeId } = await import(new URL("views/circuit/edges.js", staticUrl));
    let state = 1;
    const sample = (count) => (state = (state * 48271) % 2147483647) % count;
    const createNode = (depth) => depth % 2
        ? { name: `decoder.${depth >> 1}.ffn` } : { name: `decoder.${depth >> 1}.self_attn`, head: sample(4) };
    const overlaps = (a, b) =>
        a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
    const areDisjoint = (boxes) => boxes.every((a) => boxes.every((b) => a === b || !overlaps(a, b)));
    const violations = [];
    for (const pathCount of [1, 2, 3, 5, 9, 20, 50]) {
        const edges = new Map();
        for (let path = 0; path < pathCount; path++) {
            let source = { name: "decoder.embed" };
            for (let depth = sample(26); source.name !== "logits"; depth += 1 + sample(12)) {
                const target = depth < 24 ? createNode(depth) : { name: "logits" };
                const input = "head" in target ? "qkv"[sample(3)] : null;
                const edge = { source, target, input, score: sample(9) - 2 };
                edges.set(getEdgeId(edge), edge);
                source = target;
            }
        }
        for (const size of [{ width: 1000, height: 220 }, { width: 520, height: 200 }, { width: 340, height: 560 }]) {
            const { width, height, marks } = createGraphFigure({ edges: [...edges.values()] }).drawFigure(size);
            const boxes = new Map(marks.filter(({ target }) => target).map((mark) => [mark.target.id, mark]));
            const nodes = [...boxes].filter(([id]) => !edges.has(id)).map(([, box]) => box);
            const dots = marks.filter((mark) => mark.stroke && mark.width === 2 * mark.radius);
            const checks = {
                "fitting": width <= size.width && height <= size.height,
                "inside": nodes.every((box) =>
                    box.x >= 0 && box.y >= 0 && box.x + box.width <= width && box.y + box.height <= height),
                "disjoint nodes": areDisjoint(nodes),
                "disjoint dots": dots.length > 0 && areDisjoint(dots),
                "selectable": edges.keys().every((id) => boxes.has(id)),
                "directed": ["x", "y"].some((axis) => edges.values().every(({ source, target }) =>
                    boxes.get(getNodeId(source))[axis] < boxes.get(getNodeId(target))[axis])),
                "unobstructed": marks.filter(({ type }) => type === "line").every(({ points }) => {
                    const [x, y] = [0, 1].map((axis) => (points[axis] + points.at(axis - 2)) / 2);
                    return nodes.every((box) => !overlaps(box, { x, y, width: 0, height: 0 }));
                }),
            };
            for (const name in checks) if (!checks[name]) violations.push(`${name}: ${pathCount} paths, ${size.width}`);
        }
    }
    return violations;
}"""


@pytest.fixture(scope="module")
def model():
    return load("tiny-gpt")


@pytest.fixture(scope="module")
def prompt_set(model):
    return analysis.build_prompt_set(model, "capitals", pair_count=4)


@pytest.fixture(scope="module")
def circuit(model, prompt_set):
    return analysis.complete(analysis.find_circuit(model, prompt_set["pairs"]))


def get_node_id(node):
    return "/".join(map(str, node.values()))


def list_drawn_scores(driver):
    return [row[-1] for row in driver.get_table("tool")["rows"]]


def cancel_and_restart_search(driver):
    driver.page.route("**/api/circuit", lambda route: None, times=1)  # The first request never completes.
    driver.page.get_by_role("button", name="Tools").click()
    driver.page.locator(":popover-open").get_by_text("Find the circuit").click()
    expect(driver.page.locator("#tool")).to_contain_text("Scoring every edge")
    driver.click_control("Cancel")
    expect(driver.page.locator("#tool")).to_contain_text("Cancelled.")
    driver.click_control("Start again")


def assert_slider_adds_edges(driver, circuit):
    sizes = [point["edge_count"] for point in circuit["curve"]]
    initial_size = len(list_drawn_scores(driver))
    assert initial_size == next(point["edge_count"] for point in circuit["curve"] if point["faithfulness"] >= 0.8)
    driver.page.get_by_role("slider", name="Edges").focus()
    driver.press_keys("ArrowRight")
    point = circuit["curve"][sizes.index(initial_size) + 1]
    edges = circuit["edges"][: point["edge_count"]]
    assert list_drawn_scores(driver) == pytest.approx([edge["score"] for edge in edges], abs=1e-4)
    assert driver.get_scene_state()["selection"]["edgeCount"] == len(edges)
    summary = f"With {len(edges)} of 262 edges, faithfulness is {point['faithfulness']:.0%}"
    expect(driver.page.locator("#tool")).to_contain_text(summary)
    ports = {(get_node_id(edge["target"]), edge["input"].upper()) for edge in edges if edge["input"]}
    drawn_letters = [text for text in driver.get_drawn_text("tool") if len(text) == 1]
    assert sorted(drawn_letters) == sorted(letter for _, letter in ports)
    return edges


def test_controls_of_view_show_library_values(create_driver, url, model, prompt_set, circuit):
    driver = create_driver(url, 1366, 650)
    driver.open_scene(CAT_EXPERIMENT, prompts=SELECTION["prompts"])
    cancel_and_restart_search(driver)
    edges = assert_slider_adds_edges(driver, circuit)

    edge = next(edge for edge in edges if edge["input"])
    driver.click_target("tool", f"{get_node_id(edge['source'])}>{get_node_id(edge['target'])}:{edge['input']}")
    effect = analysis.complete(analysis.patch_edge(model, prompt_set["pairs"], edge))["effect"]
    expect(driver.page.locator(".edge-effect")).to_contain_text(f"an exact effect of {effect:.3g}.")
    assert audit_layout(driver.page, "#tool") == []

    driver.click_target("tool", get_node_id(edge["target"]))
    selection = driver.get_scene_state()["selection"]
    assert {"name": selection["station"], "head": selection["head"]} == edge["target"]
    expect(driver.page.locator("#inspector")).to_be_visible()
    driver.click_control("Open it on the first pair")
    expect(driver.page.locator("#text")).to_have_value("The capital of France is")

    driver.page.set_viewport_size({"width": 390, "height": 800})
    driver.wait_until_rendered()
    assert audit_layout(driver.page, "#tool", allows_page_scroll=True) == []

    driver.click_control("Head grid", "switch")
    expected = sum(edge["score"] for edge in edges if "head" in edge["source"])
    assert sum(list_drawn_scores(driver)) == pytest.approx(expected, abs=1e-3)

    driver.navigate_to_scene(TRANSLATION_EXPERIMENT, **SELECTION)
    expect(driver.page.locator("#tool")).to_contain_text("this model has an encoder")


def test_largest_circuit_exports_edges_and_curves_and_random_circuits_fit(driver, model, prompt_set, circuit):
    driver.open_scene(EXPERIMENT, **SELECTION, edgeCount=10**6, edge={"source": 3})
    assert audit_export(driver.page, "#tool") == []
    dialog = ExportDialog(driver, "#tool")
    assert {"embedding", "logits", "V: value", "on unseen pairs"} <= set(list_svg_texts(dialog.download_svg()))
    rows = dialog.download_csv_rows()
    scores = [float(row[3]) for row in rows[2 : rows.index([])]]
    assert scores == pytest.approx([edge["score"] for edge in circuit["edges"]], abs=1e-4)
    held_out = analysis.complete(analysis.evaluate_circuit(model, prompt_set["held_out_pairs"], circuit["edges"]))
    expected = [len(scores), circuit["circuit"], circuit["faithfulness"], held_out["faithfulness"]]
    assert list(map(float, rows[-2])) == pytest.approx(expected, abs=1e-4)
    assert driver.page.evaluate(CHECK_RANDOM_GRAPHS_SCRIPT) == []


@pytest.mark.parametrize(("answers", "hint_count"), [("Paris,Tokyo", 0), ("Tokyo,Paris", 1)])
def test_view_reports_set_that_model_fails(driver, answers, hint_count):
    table = f"clean,corrupted,positive,negative\nThe capital of France is,The capital of Japan is,{answers}"
    driver.open_scene(CAT_EXPERIMENT, tool="circuit", prompts={"choice": "table", "table": table})
    expect(driver.page.locator("#tool .summary")).to_contain_text("faithfulness")
    expect(driver.page.get_by_text("This model fails at this set")).to_have_count(hint_count)


def test_head_grid_shows_direct_effects_and_applies_head_patch(driver, model):
    driver.open_scene(EXPERIMENT, tool="why", token="Paris", versus="Rome", headGrid=True)
    run = model.run(EXPERIMENT["text"])
    parts = analysis.attribute(run, analysis.Question.of(run, " Paris", versus=" Rome"))["parts"]
    assert list_drawn_scores(driver) == pytest.approx([part["value"] for part in parts if "head" in part], abs=1e-4)
    source = {"text": "The capital of Italy is"}
    driver.navigate_to_scene(EXPERIMENT, tool="patch", other=source, patching="head")
    driver.click_target("tool", "decoder.1.self_attn/2")
    expected_patch = {"source": source, "name": "decoder.1.self_attn.z", "head": 2}
    assert driver.get_scene_state()["experiment"]["patches"] == [expected_patch]
