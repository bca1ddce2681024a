// The base model beside the instruction-tuned one: what each generates from the same words.

/** @import { Experiment, ModelSummary } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { View, ViewContext } from "../panel/mount.js" */
import { fetchJson } from "../api/client.js";
import { buildElement } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { subscribeToJob } from "../panel/job-progress.js";
import { listInputTexts } from "../state/chat.js";
import { getSamplingSettings } from "../state/generation.js";
import { buildNote, buildSelect, buildSwitch } from "../ui/controls.js";

const GENERATED_TOKEN_COUNT = 24;
/** The model that each chat model was fine-tuned from. @type {Map<string, string>} */
const BASE_MODEL_IDS = new Map([
  ["tiny-chat", "tiny-gpt"],
  ["smollm2-135m-instruct", "smollm2-135m"],
]);

/** The model list of each scene, until its state changes. @type {WeakMap<object, Promise<ModelSummary[]>>} */
const summariesByState = new WeakMap();

/** Return the other decoders that are ready, and `knownBaseId`. @param {ViewContext} context @param {string} [knownBaseId] */
async function listCandidates({ scene, model }, knownBaseId) {
  const summaries = summariesByState.get(scene.state) ?? fetchJson("GET /api/models");
  summariesByState.set(scene.state, summaries);
  return (await summaries).filter(
    ({ id, family, ready, problem }) =>
      id !== model.id && family === "decoder" && !problem && (ready || id === knownBaseId),
  );
}

/** @param {ViewContext} context @param {string} heading @param {Experiment} experiment @param {string} input */
function buildColumn(context, heading, experiment, input) {
  const { run, model, selection } = context;
  const inputTokenCount = run.tokens.decoder.length - (context.experiment.continuation?.length ?? 0);
  const maxTokenCount = Math.max(1, Math.min(GENERATED_TOKEN_COUNT, model.max_tokens - inputTokenCount));
  const fields = { experiment, max_tokens: maxTokenCount, ...getSamplingSettings(selection) };
  const { result, status } = subscribeToJob(context, "POST /api/generate", fields);
  const ending = result?.ended
    ? _("It stopped by itself, with its end token.")
    : _("It has not stopped after {count} tokens.", { count: maxTokenCount });
  return buildElement(
    "div",
    {},
    buildElement("h3", {}, heading),
    buildElement("p", { class: "transcript", dir: "auto" }, input, result && buildElement("b", {}, result.text)),
    result ? buildNote(ending) : status,
  );
}

/** @type {View} */
export async function renderBaseModel(context) {
  const { scene, model, run, experiment, selection } = context;
  const knownBaseId = BASE_MODEL_IDS.get(model.id);
  const candidates = await listCandidates(context, knownBaseId);
  const otherModel = [selection.baseModel, knownBaseId, candidates[0]?.id]
    .map((id) => candidates.find((candidate) => candidate.id === id))
    .find(Boolean);
  const title = _("Base model and assistant");
  if (!otherModel) return { title, caption: _("There is no other decoder to compare with."), body: [] };

  const plainText = listInputTexts(experiment).join("\n");
  const otherText = (selection.baseTemplate && run.chat_text) || plainText;
  const otherHeading =
    otherModel.id === knownBaseId ? _("{model}, the base model", { model: _(otherModel.title) }) : _(otherModel.title);
  const ownHeading = run.changed ? _("{model}, with your changes", { model: _(model.title) }) : _(model.title);
  const columns = [
    buildColumn(context, otherHeading, { model: otherModel.id, text: otherText }, otherText),
    buildColumn(context, ownHeading, { ...experiment, continuation: undefined }, run.chat_text ?? plainText),
  ];
  return {
    title,
    caption: _("Each column has the text that a model reads, and in bold what it writes."),
    controls: [
      Boolean(run.chat_text) &&
        buildSwitch(_("Template for both"), Boolean(selection.baseTemplate), (isEnabled) =>
          scene.updateSelection({ baseTemplate: isEnabled || undefined }),
        ),
      candidates.length > 1 &&
        buildSelect(
          _("Model to compare with"),
          candidates.map((candidate) => _(candidate.title)),
          candidates.indexOf(otherModel),
          (index) => scene.updateSelection({ baseModel: candidates[index].id }),
        ),
    ],
    body: [buildElement("div", { class: "columns transcripts" }, columns)],
  };
}
