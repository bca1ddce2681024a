// Hints about a text that is outside what the model knows, with a model to suggest where this server has a better one.

/** @import { ModelSummary } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { DownloadTarget } from "../state/download-store.js" */
/** @import { ModelStore } from "../state/model-store.js" */
/** @import { Scene } from "../state/scene.js" */
/** @import { Snapshot } from "../state/types.js" */
import { buildElement } from "../lib/dom.js";
import { _, formatList } from "../lib/i18n.js";
import { detectLanguages } from "../lib/language-detection.js";
import { formatMegabytes } from "../lib/number-format.js";
import { findSplitCharacters, quoteToken } from "../lib/text-format.js";
import { listExamples } from "../state/examples.js";
import { buildButton } from "../ui/controls.js";
import { buildMessage } from "./connection-message.js";

/** The pretrained counterpart of each built-in model. @type {Map<string, string>} */
const PRETRAINED_ALTERNATIVES = new Map([
  ["tiny-gpt", "gpt2"],
  ["tiny-chat", "smollm2-135m-instruct"],
  ["tiny-bert", "bert-base-multilingual-cased"],
  ["tiny-translator", "flan-t5-small"],
]);
/** No decoder of the catalog is multilingual. This one is on Hugging Face, where its card may list no language. */
const MULTILINGUAL_DECODER = { id: "Qwen/Qwen3-0.6B", title: "Qwen/Qwen3-0.6B", parameters: 600_000_000 };
const MAX_LISTED_WORD_COUNT = 3;
const MAX_LISTED_CHARACTER_COUNT = 8;

/** @param {ModelSummary} model @param {string[]} languages */
function knowsLanguage(model, languages) {
  return (
    model.title === MULTILINGUAL_DECODER.title || model.languages.some((code) => [...languages, "mul"].includes(code))
  );
}

/**
 * Return the listed models to suggest, with those that are ready first. For a text in one of `languages`, they have
 * the family of `model` and know that language. For an English text, there is only a built-in model's counterpart.
 * @param {ModelSummary} model @param {string[]} languages @param {ModelStore} models
 */
function listAlternatives({ id, family }, languages, { summaries, server }) {
  const isSuitable = (/** @type {ModelSummary} */ other) =>
    languages.length
      ? other.id !== id && other.origin !== "built-in" && other.family === family && knowsLanguage(other, languages)
      : other.id === PRETRAINED_ALTERNATIVES.get(id);
  return summaries
    .filter((other) => isSuitable(other) && !other.problem && (other.parameters ?? 0) <= server.max_parameters)
    .toSorted((first, second) => Number(second.ready) - Number(first.ready));
}

/** @param {Scene} scene @param {ModelStore} models @param {DownloadTarget} target @param {string} size */
function buildDownloadButton(scene, models, target, size) {
  const label = _("Download {model} ({size})", { model: _(target.title), size });
  return !models.downloads.entries.has(target.id) && buildButton(label, () => models.downloadModel(scene, target));
}

/** @param {Scene} scene @param {ModelStore} models @returns {Child} */
export function buildAlternativeSuggestion(scene, models) {
  const { model: id, text } = scene.state.experiment;
  const [currentModel, languages] = [models.findModel(id), detectLanguages(text ?? "")];
  if (!currentModel) return null;
  const [alternative] = listAlternatives(currentModel, languages, models);
  if (!alternative) {
    const canOffer = models.canAddHubModels && MULTILINGUAL_DECODER.parameters <= models.server.max_parameters;
    if (!canOffer || !languages.length || currentModel.family !== "decoder") return null;
    return buildDownloadButton(scene, models, MULTILINGUAL_DECODER, _("over 1 GB"));
  }
  const model = _(alternative.title);
  if (alternative.ready)
    return buildButton(_("Try {model}", { model }), () => models.switchModel(scene, alternative.id));
  if (!models.server.downloads)
    return buildElement("p", {}, _("{model} knows far more, but is not on this server.", { model }));
  return buildDownloadButton(scene, models, alternative, formatMegabytes(alternative.download_bytes ?? 0));
}

/** @param {Snapshot} snapshot */
function describeUnknownWords({ run, model }) {
  const words = formatList(run.outside.slice(0, MAX_LISTED_WORD_COUNT).map((text) => quoteToken({ text })));
  return _("Outside the small world of {model}: {words}. It knows nothing of such words.", {
    model: _(model.title),
    words,
  });
}

/** A model that declares no language may know any. @param {Snapshot} snapshot */
function describeUnknownLanguage({ model, experiment }) {
  const languages = detectLanguages(experiment.text ?? "");
  if (model.origin === "built-in" || !languages.length || !model.languages.length || knowsLanguage(model, languages))
    return "";
  return _("{model} was hardly trained on this language.", { model: _(model.title) });
}

/** @param {Snapshot} snapshot */
function describeLostCharacters({ run, model }) {
  if (!run.lost_characters.length) return "";
  const characters = run.lost_characters.slice(0, MAX_LISTED_CHARACTER_COUNT).map((text) => quoteToken({ text }));
  if (characters.length < run.lost_characters.length) characters.push("…");
  return _("The tokenizer of {model} loses {characters}. The model does not see all that you typed.", {
    model: _(model.title),
    characters,
  });
}

/** Only a letter is explained here, because English has split punctuation, such as ’ in GPT-2. @param {Snapshot} snapshot */
function describeByteTokens({ run, experiment }) {
  const split = Object.values(run.tokens)
    .flat()
    .flatMap(findSplitCharacters)
    .find(({ character }) => /\p{L}/u.test(character) && experiment.text?.normalize().includes(character));
  if (!split) return "";
  return _(
    "No token stands for {character}, so its bytes are split over {count} tokens, marked ‹1/{count}› and so on.",
    {
      character: quoteToken({ text: split.character }),
      count: split.partCount,
    },
  );
}

/**
 * Point out unknown words, an unknown language, lost characters and byte tokens, unless the text is an example's.
 * @param {Scene} scene @param {ModelStore} models
 */
export function buildInputHint(scene, models) {
  const { snapshot, error, state } = scene;
  if (error || !snapshot || snapshot.experiment.media) return null;
  if (listExamples(snapshot.model).some(({ text }) => text === state.experiment.text)) return null;
  const hasUnknownWords = snapshot.run.outside.length > 0;
  const mismatch = hasUnknownWords ? describeUnknownWords(snapshot) : describeUnknownLanguage(snapshot);
  // A model that predicts tokens is no substitute for a classifier.
  const canSuggest = mismatch && snapshot.model.config.task === "language_modeling";
  const sentences = [mismatch, !hasUnknownWords && describeLostCharacters(snapshot), describeByteTokens(snapshot)];
  const text = sentences.filter(Boolean).join(" ");
  return text ? buildMessage("hint", text, canSuggest && buildAlternativeSuggestion(scene, models)) : null;
}
