// The caption of the open example, and its suggested intervention. A caption is shown only while the run and the
// views that it describes are on screen.

/** @import { Experiment } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { Scene } from "../../state/scene.js" */
/** @import { SceneSelection, SceneState, Snapshot } from "../../state/types.js" */
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { createExampleState, findOpenExample } from "../../state/examples.js";
import { listInterventions } from "../../state/interventions.js";
import { buildButton, buildIconButton } from "../../ui/controls.js";

/** Replace the state of `scene`, except for its sampling settings. @param {Scene} scene @param {SceneState} state */
export function loadExampleState(scene, { experiment, selection }) {
  const { sampling } = scene.state.selection;
  scene.replaceState({ experiment, selection: { sampling, ...selection } }, { gesture: "load" });
}

/** @param {Snapshot} snapshot @param {Experiment} expected */
function hasSameInterventions({ experiment, run }, expected) {
  const [actualLabels, expectedLabels] = [experiment, expected].map((item) =>
    listInterventions(item, run.family).map(({ label }) => label),
  );
  return actualLabels.toSorted().join() === expectedLabels.toSorted().join();
}

/**
 * Whether `snapshot` has no generated tokens, and shows the position and the other fields of `expected`.
 * @param {Snapshot} snapshot @param {SceneSelection} expected
 */
function showsSelection({ experiment, selection, run, outputPosition }, expected) {
  return (
    !experiment.continuation?.length &&
    (expected.position !== undefined || outputPosition === (run.position ?? outputPosition)) &&
    Object.entries(expected).every(
      ([field, value]) => value === undefined || JSON.stringify(selection[field]) === JSON.stringify(value),
    )
  );
}

/** @param {Scene} scene @param {string} heading @param {string} caption @param {Child} [button] */
function buildGuide(scene, heading, caption, button) {
  return buildElement(
    "aside",
    { class: "example-guide", "aria-label": _("Try this") },
    buildElement("p", {}, buildElement("b", {}, heading), " ", caption),
    button,
    buildIconButton("close", _("Dismiss"), () => scene.updateSelection({ example: undefined })),
  );
}

/** @param {Scene} scene @returns {Child} */
export function buildExampleGuide(scene) {
  const { snapshot } = scene;
  const example = snapshot && findOpenExample(snapshot.model, snapshot);
  if (!snapshot || !example) return null;
  const { suggestion } = example;
  const initialState = createExampleState(snapshot.model.id, example, snapshot.selection.example);
  if (example.isInstruction) return buildGuide(scene, _("Try this:"), example.caption);
  if (suggestion && hasSameInterventions(snapshot, initialState.experiment)) {
    const applySuggestion = () =>
      scene.updateState(suggestion.interventions, suggestion.selection, { gesture: "suggestion" });
    // In a short viewport, the suggestion gives way to a panel that the user opened.
    const isOptional = !initialState.selection.station && !initialState.selection.tool;
    const button = buildButton(suggestion.label, applySuggestion, { class: "primary", "data-optional": isOptional });
    return buildGuide(scene, _("Try this:"), example.caption, button);
  }

  const experiment = { ...initialState.experiment, ...suggestion?.interventions };
  const selection = { ...initialState.selection, ...suggestion?.selection };
  if (!hasSameInterventions(snapshot, experiment)) return null;
  // The caption of a suggestion describes the output, so it does not depend on the inspector.
  if (showsSelection(snapshot, suggestion ? { ...selection, station: undefined, head: undefined } : selection))
    return buildGuide(scene, _("Notice:"), (suggestion ?? example).caption);
  const restoreButton = buildButton(_("Show it"), () => loadExampleState(scene, { experiment, selection }));
  return buildGuide(
    scene,
    _("Example:"),
    _("The result of “{title}” is not on screen now.", { title: example.title }),
    restoreButton,
  );
}
