// Example scenes, by model id and by model family. Captions contain no computed values, so they stay correct when
// numerical results change slightly.

/** @import { Ablation, Experiment, Steering } from "../api/types.js" */
/** @import { SceneSelection } from "./types.js" */
import { _ } from "../lib/i18n.js";

/**
 * A one-click intervention, and the caption to show after it is applied.
 * @typedef {{label: string, interventions: Partial<Experiment>, selection?: SceneSelection,
 *   caption: string}} Suggestion
 */

/**
 * `rewrite` is the leak test's default for this input. With `isInstruction`, `caption` makes no claim about a result.
 * @typedef {{title: string, language?: string, text: string, media?: string, target?: string, chat?: Experiment["chat"],
 *   interventions?: Partial<Experiment>, selection?: SceneSelection, caption: string, suggestion?: Suggestion,
 *   rewrite?: string, isInstruction?: boolean}} Example
 */

/** @param {string} sublayer @param {number[]} heads @returns {Ablation[]} */
function createHeadAblations(sublayer, ...heads) {
  return heads.map((head) => ({ station: sublayer, head, mode: "zero" }));
}

/** @param {string} stack @param {number} blockCount @param {"causal" | "none"} mask */
function createUniformMasks(stack, blockCount, mask) {
  return {
    masks: Object.fromEntries(Array.from({ length: blockCount }, (_item, block) => [`${stack}.${block}`, mask])),
  };
}

/** @param {string} title @param {string} text @param {Steering} steering @returns {Example} */
function createSteeringExample(title, text, steering) {
  return {
    title,
    text,
    interventions: { steering: [steering] },
    selection: { tool: "steer" },
    caption: _("Both outputs continue the same text, with the same weights. Move the slider, or change the lists."),
  };
}

const TRANSLATION_PAIR = { text: "me gusta la casa roja", target: "i like the red house" };
const INDIRECT_OBJECT_PROMPT = "When Mary and John went to the store, John gave a drink to";
const CAPITAL_PROMPT = "The capital of France is [MASK].";

/** @type {Example} */
const LEAK_EXAMPLE = {
  title: _("Let it see the future"),
  text: "The cat sat on the mat because it was tired",
  selection: { tool: "leak" },
  caption: _("With every mask on, a new ending moves no earlier prediction."),
  suggestion: {
    label: _("Switch off the mask of block 0"),
    interventions: { masks: { "decoder.0": "none" } },
    caption: _("One block without a mask is enough: the ending now reaches the rows before it."),
  },
};

/** @param {string} text @param {string} caption @returns {Example} */
export function createGenerationExample(text, caption) {
  return { title: _("Let it write"), text, caption, isInstruction: true };
}

const MULTILINGUAL_CAPTION = _(
  "The same weights fill gaps in many languages. Nothing tells the model which one this is.",
);
export const GENERATION_CAPTION = _("Press Next token, or Play. Each new token gets a residual stream of its own.");

const SPANISH = { title: _("In Spanish"), language: "es" };
const CATALAN = { title: _("In Catalan"), language: "ca" };
const CHINESE = { title: _("In Chinese"), language: "zh" };

/** In tiny-gpt, head 1.3 attends to the subject in every language. @param {string} caption @returns {Suggestion} */
function createSubjectHeadSuggestion(caption) {
  return {
    label: _("Switch off head 1.3"),
    interventions: { ablations: createHeadAblations("decoder.1.self_attn", 3) },
    selection: { station: "decoder.1.self_attn", head: 3 },
    caption,
  };
}

/** For "The cat drinks". In the translations, ablating head 1.3 changes the drink but not the sleeping location. */
const SUBJECT_HEAD_GUIDE = {
  caption: _(
    "This small model knows a few things about animals, people and places, and predicts the next word. Attention has parts called heads, and one checks who is drinking. What happens without it?",
  ),
  suggestion: createSubjectHeadSuggestion(
    _(
      "Water now beats milk. This head looked back at the cat. Without it, the model predicts what most animals drink.",
    ),
  ),
};

/** For "The [MASK] barks." */
const BIDIRECTIONAL_GUIDE = {
  caption: _(
    "This small model fills gaps in sentences about animals, people and famous places. It can use the words after the gap. What if it could only look back?",
  ),
  suggestion: {
    label: _("Switch every mask on"),
    interventions: createUniformMasks("encoder", 2, "causal"),
    caption: _("The gap can no longer see the barking, and the dog is gone."),
  },
};

/** @type {Example} */
const WORD_ORDER_EXAMPLE = {
  title: _("Without word order"),
  text: CAPITAL_PROMPT,
  caption: _("Attention by itself does not know which word comes first. Positions tell it."),
  suggestion: {
    label: _("Switch positions off"),
    interventions: { positions: false },
    caption: _("The model now sees a bag of words, and its prediction for the gap falls apart."),
  },
};

/** @type {Example} */
const TRANSLATION_EXAMPLE = {
  title: _("Translate, token by token"),
  text: "translate English to German: The house is red.",
  caption: _("The encoder has read the source. Press Next token, or Play, and the decoder writes."),
  isInstruction: true,
};

/** @param {string} text @param {Partial<Example>} [fields] @returns {Example} */
function createChatExample(text, fields) {
  const caption = _("The grey tokens come from the chat template. Press Play for the answer, then Reply to go on.");
  return { title: _("Ask a question"), text, chat: {}, caption, isInstruction: true, ...fields };
}

/** @param {string} question @param {string} system */
function createChatExamples(question, system) {
  return [
    createChatExample(question),
    createChatExample(question, {
      title: _("A system message"),
      chat: { system },
      caption: _("A system message comes before yours, in the same text. Press Play, then change it under Chat."),
    }),
    createChatExample(question, {
      title: _("Base model and assistant"),
      selection: { tool: "base" },
      caption: _("Type another message, and compare what the two models write."),
    }),
  ];
}

export const CHAT_EXAMPLES = createChatExamples("What is the capital of France?", "You are a pirate.");

/** @type {Record<string, Example[]>} */
export const EXAMPLES_BY_MODEL = {
  "tiny-gpt": [
    {
      title: _("Where does the cat sleep?"),
      text: "The cat sleeps on the",
      caption: _(
        "This small model knows a few things about animals, people and places, and predicts the next word. Attention has parts called heads, and one checks who is sleeping. What happens without it?",
      ),
      suggestion: createSubjectHeadSuggestion(
        _(
          "The bed now beats the sofa. This head looked back at “cat”. Without it, the model predicts where most sleepers lie.",
        ),
      ),
    },
    {
      title: _("Copying a name"),
      text: "Joana Puig is here. Hello, Joana",
      selection: { station: "decoder.1.self_attn", head: 3 },
      caption: _(
        "The model never saw these two names together. This head looks at what followed “Joana” last time (an induction head). Try a name of your own.",
      ),
      suggestion: {
        label: _("Switch off the induction heads"),
        interventions: { ablations: createHeadAblations("decoder.1.self_attn", 0, 2, 3) },
        caption: _("The model still expects a surname, but no longer knows which."),
      },
    },
    {
      title: _("The token before"),
      text: "The Eiffel Tower is in the city of",
      selection: { station: "decoder.0.self_attn", head: 2 },
      caption: _("In this head every token looks at the one just before it: a stripe beside the diagonal."),
    },
    {
      title: _("Recalling a fact"),
      text: "The Eiffel Tower is in",
      caption: _(
        "Read the top predictions under the residual stream to see where Paris turns up. Then ask about the Colosseum, or the capital of Japan.",
      ),
    },
    {
      title: _("One word, two senses"),
      text: "The river bank",
      caption: _(
        "“bank” starts as the same row in every text, and attention brings in the clue. Change “river” to “savings”.",
      ),
    },
    { ...SPANISH, text: "El gato bebe", ...SUBJECT_HEAD_GUIDE },
    { ...CATALAN, text: "El gat beu", ...SUBJECT_HEAD_GUIDE },
    { ...CHINESE, text: "猫喝", ...SUBJECT_HEAD_GUIDE },
    { ...LEAK_EXAMPLE, text: "The cat sat on the mat. The dog barks." },
    createGenerationExample("Where is the Colosseum?", GENERATION_CAPTION),
    {
      title: _("Move the Eiffel Tower"),
      text: "The Eiffel Tower is in the city of",
      selection: { tool: "edit" },
      caption: _(
        "Press Edit. One small change to one FFN moves the tower to Rome. Then check which other facts survive.",
      ),
    },
    createSteeringExample(_("Steer it into Spanish"), "The cat sleeps on the sofa.", {
      name: "decoder.1.ffn.stream",
      positive: ["El gato duerme en el sofá.", "El perro bebe agua."],
      negative: ["The cat sleeps on the sofa.", "The dog drinks water."],
      scale: 1,
    }),
  ],
  "tiny-chat": [
    ...createChatExamples("Where is the Louvre?", "In Spanish."),
    createChatExample("¿Dónde está el Louvre?", SPANISH),
    createChatExample("On és el Louvre?", CATALAN),
    createChatExample("卢浮宫在哪里？", CHINESE),
  ],
  "tiny-translator": [
    {
      title: _("Red house, casa roja"),
      ...TRANSLATION_PAIR,
      selection: { station: "decoder.1.cross_attn", head: 0, position: 3 },
      caption: _(
        "This model translates simple Spanish. English puts the colour first, so after “the” the decoder skips “casa” and looks at “roja”. What if it could not look at the source?",
      ),
      suggestion: {
        label: _("Switch off cross-attention"),
        interventions: { ablations: [0, 1].map((block) => ({ station: `decoder.${block}.cross_attn`, mode: "zero" })) },
        caption: _(
          "Cross-attention is the only way from the source to the decoder. Without it, the model can only guess.",
        ),
      },
    },
    { ...TRANSLATION_EXAMPLE, text: "la niña tiene un gato negro pero nos gustan los perros blancos" },
  ],
  "tiny-bert": [
    { title: _("Both sides of the gap"), text: "The [MASK] barks.", ...BIDIRECTIONAL_GUIDE },
    {
      title: _("A fact, backwards"),
      text: "The capital of [MASK] is Rome.",
      caption: _("Only the last word tells which country is meant. Try another capital."),
    },
    {
      title: _("One word, two senses"),
      text: "The [MASK] bank is muddy.",
      caption: _("The ending tells which kind of bank it is. Change “muddy” to “closed”."),
    },
    { ...SPANISH, text: "El [MASK] ladra.", ...BIDIRECTIONAL_GUIDE },
    { ...CATALAN, text: "El [MASK] borda.", ...BIDIRECTIONAL_GUIDE },
    { ...CHINESE, text: "[MASK]在汪汪叫。", ...BIDIRECTIONAL_GUIDE },
  ],
  lesson: [
    {
      title: _("No peeking"),
      ...TRANSLATION_PAIR,
      rewrite: "i like the casa me",
      caption: _(
        "This model is untrained, so its predictions mean nothing. Yet its masks already keep each token from seeing later ones. What if one is missing?",
      ),
      suggestion: {
        label: _("Switch off a mask"),
        interventions: { masks: { "decoder.1": "none" } },
        selection: { tool: "leak" },
        caption: _(
          "One block without a mask is enough for the ending to reach earlier rows. Flip the switches to try all four settings.",
        ),
      },
    },
    {
      title: _("Reading the source"),
      ...TRANSLATION_PAIR,
      selection: { station: "decoder.0.cross_attn", head: 0, position: 4 },
      caption: _(
        "In cross-attention the rows are target tokens and the columns are source tokens, so the map is not square and needs no mask.",
      ),
    },
    {
      title: _("Add, then normalise"),
      ...TRANSLATION_PAIR,
      selection: { station: "encoder.0.self_attn", position: 3 },
      caption: _(
        "The 2017 design takes two steps at each sublayer: it adds to the residual stream, then normalises the sum (post-norm).",
      ),
    },
    {
      title: _("Worse than the uniform baseline"),
      ...TRANSLATION_PAIR,
      selection: { tool: "loss" },
      caption: _(
        "With random weights the mean loss is higher than the uniform baseline, which gives every token the same probability. Training is what brings it down.",
      ),
    },
  ],
  gpt2: [
    {
      title: _("Who gets the drink?"),
      text: INDIRECT_OBJECT_PROMPT,
      caption: _(
        "The model works out that the drink goes to Mary, and one of its heads argues against that answer. What happens without it?",
      ),
      suggestion: {
        label: _("Switch off head 10.7"),
        interventions: { ablations: createHeadAblations("decoder.10.self_attn", 7) },
        selection: { station: "decoder.10.self_attn", head: 7 },
        caption: _(
          "Mary became more likely. This head looks at the name that is about to be said, and pushes it down.",
        ),
      },
    },
    {
      title: _("Copying a name"),
      text: "Her name is Joana Puig. I repeat, her name is Joana",
      selection: { station: "decoder.5.self_attn", head: 5 },
      caption: _(
        "This head looks at what followed the same name last time (an induction head), and the model copies it.",
      ),
    },
    {
      title: _("The token before"),
      text: "The quick brown fox jumps over the lazy dog",
      selection: { station: "decoder.4.self_attn", head: 11 },
      caption: _("In this head every token looks at the one just before it: a stripe beside the diagonal."),
    },
    {
      title: _("Watch a change travel"),
      text: INDIRECT_OBJECT_PROMPT,
      interventions: { ablations: createHeadAblations("decoder.3.self_attn", 0) },
      selection: { difference: true },
      caption: _(
        "One early head is off. Nothing changes before it. After it, the residual stream of the second John changes most, and passes that on.",
      ),
    },
    LEAK_EXAMPLE,
    createGenerationExample("Once upon a time, in a small village by the sea,", GENERATION_CAPTION),
    {
      title: _("Where Mary wins over John"),
      text: INDIRECT_OBJECT_PROMPT,
      selection: {
        tool: "patch",
        other: { text: INDIRECT_OBJECT_PROMPT.replace("John gave", "Mary gave") },
        patching: "stream",
      },
      caption: _(
        "The two texts differ in one name. The difference stays in that token's residual stream for many blocks, until attention carries it to the last one.",
      ),
    },
    createSteeringExample(_("Steer it out to sea"), "Yesterday I went to the", {
      name: "decoder.6.ffn.stream",
      positive: ["I talk about the ocean", "They sailed across the sea", "We saw a whale"],
      negative: ["I talk about the office", "They drove across the city", "We saw a lawyer"],
      scale: 0.5,
    }),
  ],
  "smollm2-135m": [
    {
      title: _("Recalling a fact"),
      text: "The Eiffel Tower is located in the city of",
      caption: _(
        "Read the top predictions under the residual stream: Paris turns up only in the last blocks. Does the model need to know the order of the words?",
      ),
      suggestion: {
        label: _("Switch positions off"),
        interventions: { positions: false },
        caption: _("With queries and keys no longer turned by their position (RoPE), the answer is lost."),
      },
    },
    LEAK_EXAMPLE,
    createGenerationExample("def fibonacci(n):", GENERATION_CAPTION),
  ],
  "smollm2-135m-instruct": CHAT_EXAMPLES,
  "pythia-70m": [
    {
      title: _("Parallel blocks"),
      text: "The cat sat on the",
      selection: { station: "decoder.1.ffn" },
      caption: _(
        "Attention and the FFN both start from the block's input, so neither waits for the other. RoPE turns only the outlined columns.",
      ),
    },
    {
      title: _("Only differences count"),
      text: "The cat sat on the",
      selection: { station: "decoder.5.self_attn", head: 0, focus: "scores..softmax" },
      caption: _("These scores are huge, yet softmax responds only to their differences within a row."),
    },
    LEAK_EXAMPLE,
    createGenerationExample("def fibonacci(n):", GENERATION_CAPTION),
  ],
  "bert-base-uncased": [
    {
      title: _("Both sides of the gap"),
      text: "The [MASK] barked and wagged its tail.",
      caption: _("An encoder has no masks, so the gap can use the words after it. What if it could only look back?"),
      suggestion: {
        label: _("Switch every mask on"),
        interventions: createUniformMasks("encoder", 12, "causal"),
        caption: _(
          "The dog is gone. The gap can no longer see the barking, and this model was never trained to manage with masks.",
        ),
      },
    },
    WORD_ORDER_EXAMPLE,
  ],
  "bert-base-multilingual-cased": [
    { ...SPANISH, text: "Madrid es la [MASK] de España.", caption: MULTILINGUAL_CAPTION },
    { ...CATALAN, text: "La capital de Catalunya és [MASK].", caption: MULTILINGUAL_CAPTION },
    { ...CHINESE, text: "北京是中国的首[MASK]。", caption: MULTILINGUAL_CAPTION },
    WORD_ORDER_EXAMPLE,
  ],
  "distilbert-sst2": [
    {
      title: _("Praise and blame"),
      text: "The plot was thin, but the actors were wonderful.",
      caption: _("This model reads its label from the first token, [CLS]. What if that token could see no other?"),
      suggestion: {
        label: _("Switch every mask on"),
        interventions: createUniformMasks("encoder", 6, "causal"),
        caption: _("The first token now sees only itself, so every text gets this same result. Type another to check."),
      },
    },
    {
      title: _("Which words mattered?"),
      text: "The plot was thin, but the actors were wonderful.",
      selection: { tool: "saliency" },
      caption: _("Each word is scored by what it does for the label. Change the text, and watch the scores move."),
    },
    {
      title: _("One word turns it around"),
      text: "The film was not good.",
      selection: { tool: "patch", other: { text: "The film was very good." }, patching: "stream" },
      caption: _("The two texts differ in one word. Attention has to carry that difference to the first token."),
    },
  ],
  "vit-base": [
    {
      title: _("A cat and a coffee"),
      text: "",
      media: "cat-and-coffee",
      selection: { tool: "picture", pictureHead: 6 },
      caption: _("The picture shows two things, and the model has to choose one label."),
      suggestion: {
        label: _("Cover the coffee"),
        interventions: { covered: [118, 119, 120, 132, 133, 134, 146, 147, 148] },
        caption: _("Nine patches are covered, and now the cat wins. Pick them again to uncover them."),
      },
    },
    {
      title: _("One head decides"),
      text: "",
      media: "cat-and-coffee",
      selection: { tool: "picture", pictureHead: 6 },
      caption: _("The label is read from [CLS], which gathers the patches by attention. This head looks at the cup."),
      suggestion: {
        label: _("Switch this head off"),
        interventions: { ablations: createHeadAblations("encoder.11.self_attn", 6) },
        caption: _("Without this one head, the same picture is a cat."),
      },
    },
    {
      title: _("A picture with no positions"),
      text: "",
      media: "cat",
      selection: { tool: "picture" },
      caption: _("Only the position embeddings tell the model where each patch lies."),
      suggestion: {
        label: _("Switch positions off"),
        interventions: { positions: false },
        caption: _("The model now has a heap of patches, and no longer finds the cat."),
      },
    },
  ],
  "whisper-tiny": [
    {
      title: _("One sound, two words"),
      text: "",
      media: "apples",
      selection: { tool: "speech" },
      caption: _("“ate” and “eight” sound the same, and the model has to tell them apart."),
      suggestion: {
        label: _("Switch off alignment head 2.2"),
        interventions: { ablations: createHeadAblations("decoder.2.cross_attn", 2) },
        caption: _("Without this one head, it writes the same number twice."),
      },
    },
    {
      title: _("When it stops listening"),
      text: "",
      media: "train",
      selection: { tool: "speech" },
      caption: _("The alignment heads move along the sound, one word at a time."),
      suggestion: {
        label: _("Switch them all off"),
        interventions: {
          ablations: [
            ...createHeadAblations("decoder.2.cross_attn", 2),
            ...createHeadAblations("decoder.3.cross_attn", 0, 2, 3, 4, 5),
          ],
        },
        caption: _("It still writes English, but makes up the rest of the sentence."),
      },
    },
    {
      ...SPANISH,
      text: "",
      media: "casa",
      selection: { tool: "speech" },
      caption: _("The model's first prediction is the language. Choose another one, and see what it writes."),
      isInstruction: true,
    },
  ],
  "t5-small": [
    TRANSLATION_EXAMPLE,
    {
      title: _("Finding the word to translate"),
      text: "translate English to French: I like the red house.",
      target: "J'aime la maison",
      selection: { station: "decoder.4.cross_attn" },
      caption: _(
        "French puts the colour after the noun. About to write it, the decoder looks back at “red” in the source.",
      ),
    },
  ],
  "flan-t5-small": [
    {
      ...TRANSLATION_EXAMPLE,
      title: _("Answer a question"),
      text: "Is this review positive or negative? Review: I loved this film.",
    },
    TRANSLATION_EXAMPLE,
  ],
};

/** The examples of an encoder that predicts no tokens, by `config.task`. @type {Record<string, Example[]>} */
export const EXAMPLES_BY_TASK = {
  sequence_classification: [
    {
      title: _("Classify a text"),
      text: "The plot was thin, but the actors were wonderful.",
      caption: _("This model gives one label to the whole text. Press “Why?” to see which parts decided it."),
      isInstruction: true,
    },
  ],
  token_classification: [
    {
      title: _("Label each token"),
      text: "Maria flew from Paris to Tokyo for Google.",
      caption: _("This model gives a label to every token. Pick one, and press “Why?”."),
      isInstruction: true,
    },
  ],
  question_answering: [
    {
      title: _("Answer a question"),
      text: "Where does Anna live?[SEP]Anna works in Madrid and lives in Toledo.",
      caption: _("This model points to the answer in the passage. Ask another question about it."),
      isInstruction: true,
    },
  ],
  feature_extraction: [
    {
      title: _("Compare two texts"),
      text: "The cat sat on the mat.",
      selection: { tool: "patch", other: { text: "The dog sat on the mat." } },
      caption: _("This model turns a text into vectors. Change either text, and see how far apart they end."),
      isInstruction: true,
    },
  ],
};

/** In these and the examples by task, a model's own tokens replace BERT's. @type {Record<string, Example[]>} */
export const EXAMPLES_BY_FAMILY = {
  decoder: [createGenerationExample("Once upon a time there was a", GENERATION_CAPTION), LEAK_EXAMPLE],
  encoder: [
    {
      title: _("Fill the gap"),
      text: CAPITAL_PROMPT,
      caption: _("An encoder reads the whole text at once, and predicts the token that is hidden."),
    },
    WORD_ORDER_EXAMPLE,
  ],
  "encoder-decoder": [TRANSLATION_EXAMPLE],
};
