// Selects a model's examples, and converts them to scene states.

/** @import { Experiment, ModelDetails } from "../api/types.js" */
/** @import { Example } from "./example-data.js" */
/** @import { SceneState } from "./types.js" */
import { _, locale } from "../lib/i18n.js";
import {
  CHAT_EXAMPLES,
  EXAMPLES_BY_FAMILY,
  EXAMPLES_BY_MODEL,
  EXAMPLES_BY_TASK,
  GENERATION_CAPTION,
  createGenerationExample,
} from "./example-data.js";
import { getMediaKind } from "./media.js";
import { hasSamePrompt } from "./scene.js";

/** Return the examples of the model's task or family, with its own special tokens. @param {Partial<ModelDetails>} model */
function listGeneralExamples({ family, config, mask_token: maskToken, pair_separator: separator }) {
  const examples = EXAMPLES_BY_TASK[config?.task ?? ""] ?? EXAMPLES_BY_FAMILY[family ?? "decoder"];
  const replacements = { "[MASK]": maskToken, "[SEP]": separator };
  const replaceToken = (/** @type {string} */ token) => Reflect.get(replacements, token) ?? token;
  return examples.map((example) => ({ ...example, text: example.text.replace(/\[[A-Z]+\]/g, replaceToken) }));
}

/** @param {Partial<ModelDetails>} model @returns {Example[]} */
function listSampleExamples(model) {
  const selection = { tool: getMediaKind(model) === "image" ? "picture" : "speech" };
  const caption = _("Choose another sample, or open a file of your own.");
  return (model.samples ?? []).map(({ name, title }) => {
    return { title: _(title), text: "", media: name, selection, caption, isInstruction: true };
  });
}

/** @param {Partial<ModelDetails> & {id: string}} model @returns {Example[]} */
export function listExamples(model) {
  const { id, words, closed_vocabulary: hasClosedVocabulary, phrase } = model;
  if (Object.hasOwn(EXAMPLES_BY_MODEL, id)) return EXAMPLES_BY_MODEL[id];
  if (model.samples?.length) return listSampleExamples(model);
  if (model.has_chat_template) return CHAT_EXAMPLES;
  if (phrase) return [createGenerationExample(phrase, GENERATION_CAPTION)];
  if (!hasClosedVocabulary || !words?.length) return listGeneralExamples(model);
  return [
    {
      title: _("Words it knows"),
      text: words.slice(0, 5).join(" "),
      caption: _("This model knows only a few words. Build a text from them."),
    },
  ];
}

/**
 * Return the example that the scene was loaded from, unless the user has edited or retyped its text.
 * @param {Partial<ModelDetails> & {id: string}} model @param {SceneState} state @returns {Example | undefined}
 */
export function findOpenExample(model, { experiment, selection }) {
  return listExamples(model).find(
    (example, index) => index === selection.example && hasSamePrompt(example, experiment),
  );
}

/**
 * Return the leak test's rewrite that an example specifies for the input of `experiment`, if any.
 * @param {ModelDetails} model @param {Experiment} experiment
 */
export function findExampleRewrite(model, experiment) {
  if (experiment.continuation?.length) return undefined;
  return listExamples(model).find((example) => example.rewrite && hasSamePrompt(example, experiment))?.rewrite;
}

/**
 * `index` is the index of `example` in `listExamples(model)`.
 * @param {string} model @param {Example} example @param {number} index @returns {SceneState}
 */
export function createExampleState(model, { text, media, target, chat, interventions, selection }, index) {
  return {
    experiment: { model, text, media, target, chat, ...interventions },
    selection: { ...selection, example: index },
  };
}

/**
 * Return the state of the example in the page's language, or else of the model's first example.
 * @param {Partial<ModelDetails> & {id: string}} model
 */
export function createInitialState(model) {
  const examples = listExamples(model);
  const localizedIndex = examples.findIndex(({ language }) => language === locale);
  const index = Math.max(0, localizedIndex);
  return createExampleState(model.id, examples[index], index);
}
