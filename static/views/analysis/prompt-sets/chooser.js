// The controls that choose a prompt set, which `selection.prompts` stores.

/** @import { Child } from "../../../lib/dom.js" */
/** @import { ViewContext } from "../../../panel/mount.js" */
/** @import { PromptSet } from "./requests.js" */
import { catchApiError } from "../../../api/errors.js";
import { createLazyImport } from "../../../api/lazy-import.js";
import { buildElement } from "../../../lib/dom.js";
import { _ } from "../../../lib/i18n.js";
import { predictsSpan } from "../../../state/output-head.js";
import { buildButton, buildNote, buildSelect } from "../../../ui/controls.js";
import { SET_LABELS, fetchChosenSet, formatAnswers, resolveChoice } from "./requests.js";

const loadEditor = createLazyImport(() => import("./editor.js"));

/** @param {PromptSet} promptSet */
function buildExample(promptSet) {
  const [{ clean, corrupted, positive, negative }] = promptSet.pairs;
  const placeholders = {
    clean,
    corrupted,
    positive: formatAnswers(promptSet, positive),
    negative: formatAnswers(promptSet, negative),
  };
  return buildNote(
    _("First pair: “{clean}” Right: {positive}. Wrong: {negative}. Corrupted: “{corrupted}”", placeholders),
    "set-example",
  );
}

/** Return why no prompt set applies to `model`, if none does. @param {ViewContext["model"]} model */
function explainUnsupportedModel(model) {
  if (!model.output_head) return _("This tool studies a prediction, and this model has no output head to make one.");
  return (
    predictsSpan(model) &&
    _("A prompt set compares tokens or labels, and this model's answers are positions. Analyze one text instead.")
  );
}

/**
 * `controls` belong in the view's header, and `notes` at the top of its body. If there is no valid set, `promptSet` is
 * undefined and `notes` says why.
 * @param {ViewContext} context @returns {Promise<{controls: Child[], notes: Child[], promptSet?: PromptSet}>}
 */
export async function buildPromptSetChooser({ scene, selection, experiment, model, signal }) {
  const reason = explainUnsupportedModel(model);
  if (reason) return { controls: [], notes: [buildNote(reason, "hint")] };
  const { choices, options } = await resolveChoice(experiment.model, selection.prompts, signal);
  const openEditor = async () =>
    (await loadEditor()).openSetEditor(model, choices, options, (prompts) => scene.updateSelection({ prompts }));
  const controls = [
    options.choice &&
      buildSelect(
        _("Prompt set"),
        choices.map((choice) => SET_LABELS[choice]),
        choices.indexOf(options.choice),
        (index) => scene.updateSelection({ prompts: { ...options, choice: choices[index] } }),
      ),
    buildButton(_("Edit the set"), openEditor, { "aria-haspopup": "dialog" }),
  ];
  if (!options.choice)
    return {
      controls,
      notes: [buildNote(_("No bundled set suits this model. Press “Edit the set” to write one."), "hint")],
    };
  try {
    const promptSet = await fetchChosenSet(experiment.model, options, signal);
    return { controls, notes: [buildExample(promptSet)], promptSet };
  } catch (error) {
    return {
      controls,
      notes: [buildElement("p", { class: "note error", role: "alert" }, catchApiError(error)?.message)],
    };
  }
}
