// The explorer's input bar: model picker, text inputs, examples and word buttons.

/** @import { Child } from "../../lib/dom.js" */
/** @import { ModelStore } from "../../state/model-store.js" */
/** @import { Scene } from "../../state/scene.js" */
import { buildModelPicker } from "../../components/model-picker.js";
import { buildTextInputs, buildWordButtons } from "../../components/text-input.js";
import { _ } from "../../lib/i18n.js";
import { createExampleState, listExamples } from "../../state/examples.js";
import { formatMediaName } from "../../state/media.js";
import { buildMenu, buildMenuItem } from "../../ui/menu.js";
import { loadExampleState } from "./example-guide.js";

/** @param {Scene} scene @param {ModelStore} models @returns {Child[]} */
export function buildInputBar(scene, models) {
  const id = scene.state.experiment.model;
  const model = scene.snapshot?.model.id === id ? scene.snapshot.model : undefined;
  const modelInfo = model ?? models.findModel(id);
  const examples = listExamples({ ...modelInfo, id }).map((example, index) =>
    buildMenuItem(example.title, example.media ? formatMediaName(example.media, model) : example.text, () =>
      loadExampleState(scene, createExampleState(id, example, index)),
    ),
  );
  return [
    buildModelPicker(models, scene),
    ...buildTextInputs(scene, modelInfo?.family),
    buildMenu(_("Examples"), examples),
    model && buildWordButtons(scene, model),
  ];
}
