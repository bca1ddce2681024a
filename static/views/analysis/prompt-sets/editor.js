// The dialog that edits a prompt set and previews its pairs. Its draft survives a reload.

/** @import { ModelDetails } from "../../../api/types.js" */
/** @import { Child } from "../../../lib/dom.js" */
/** @import { PromptOptions, PromptSet } from "./requests.js" */
import { catchApiError } from "../../../api/errors.js";
import { createSignalSource, sleep } from "../../../lib/async.js";
import { resolveKey } from "../../../lib/collections.js";
import { buildElement } from "../../../lib/dom.js";
import { _, ngettext } from "../../../lib/i18n.js";
import { sessionStore } from "../../../lib/storage.js";
import { capitalizeText } from "../../../lib/text-format.js";
import { buildButton, buildChoiceGroup, buildNote, buildSelect } from "../../../ui/controls.js";
import { closeDialog, openDialog } from "../../../ui/dialog.js";
import { buildTable } from "../../../ui/table.js";
import { TextFilePicker } from "../../../ui/text-file-picker.js";
import { METRIC_LABELS, SET_LABELS, fetchChosenSet, formatAnswers, isCustomChoice } from "./requests.js";

const DRAFT_KEY = "prompt-set-draft";
const PREVIEW_DEBOUNCE_MS = 350;
const EXAMPLE_WORD_COUNT = 5;
/** The server's default and limit, in model/analysis/prompt_sets/. */
const [DEFAULT_PAIR_COUNT, MAX_PAIR_COUNT] = [16, 256];

const FIELD_LABELS = {
  clean: _("Clean text"),
  corrupted: _("Corrupted text"),
  positive: _("Right answers"),
  negative: _("Wrong answers"),
};

/** Return an example of each custom set for a classifier. @param {string[]} labels */
function createLabelExamples(labels) {
  const [negative, positive] = labels.length > 1 ? labels : ["", labels[0]];
  const slots = "good/bad: great/awful, wonderful/terrible, lovely/boring, brilliant/dull";
  const cells = ["The film was great.", "The film was awful.", positive, negative];
  const row = cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join();
  return {
    template: { clean: "The film was {good}.", corrupted: "The film was {bad}.", positive, negative, slots },
    table: `clean,corrupted,positive,negative\n${row}\n`,
  };
}

/** Return an example of each custom set, in which the answer repeats one of `words`. @param {string[]} words @param {string} ending */
function createWordExamples([prefix, ...values], ending) {
  const [clean, corrupted] = ["{word}", "{word2}"].map((slot) => `${prefix} ${slot}${ending}`);
  const slots = `word: ${values.slice(0, EXAMPLE_WORD_COUNT).join(", ")}`;
  const [first, second] = values;
  return {
    template: { clean, corrupted, positive: "{word}", negative: "{word2}", slots },
    table: `clean,corrupted,positive,negative\n${prefix} ${first}${ending},${prefix} ${second}${ending},${first},${second}\n`,
  };
}

/** Return an example of each custom set. An encoder's texts end in its mask token. @param {ModelDetails} model */
function createExamples({
  family,
  mask_token: maskToken,
  output_head: head,
  closed_vocabulary: hasClosedVocabulary,
  words,
}) {
  if (head?.labels.length) return createLabelExamples(head.labels);
  const maskSuffix = family === "encoder" && maskToken ? ` ${maskToken}` : "";
  // Punctuation is syntax in a template and in a table.
  const knownWords = hasClosedVocabulary ? words.filter((word) => /^[\p{L}\p{N}]+$/u.test(word)) : [];
  if (knownWords.length >= 3) return createWordExamples(knownWords, maskSuffix);
  const ending = maskSuffix && `${maskSuffix}.`;
  const template = {
    clean: `The capital of {country} is${ending}`,
    corrupted: `The capital of {country2} is${ending}`,
    positive: "{city}",
    negative: "{city2}",
    slots: "country/city: France/Paris, Spain/Madrid, Italy/Rome, Japan/Tokyo, China/Beijing",
  };
  const table = `clean,corrupted,positive,negative
The cat eats${ending},The horse eats${ending},fish|meat,hay|grass
The rabbit eats${ending},The cat eats${ending},carrots,fish
`;
  return { template, table };
}

/** @param {string} label @param {string} className @param {Child} control */
function buildField(label, className, control) {
  return buildElement("label", { class: `field ${className}` }, label, control);
}

/** @param {unknown} value @param {(value: string) => void} onInput @param {Record<string, any>} props */
function buildInput(value, onInput, props = {}) {
  return buildElement(props.rows ? "textarea" : "input", {
    ...(props.rows ? {} : { type: "text" }),
    value: String(value ?? ""),
    oninput: (/** @type {any} */ { target }) => onInput(target.value),
    dir: "auto",
    spellcheck: "false",
    autocapitalize: "off",
    ...props,
  });
}

/** @param {PromptSet} promptSet */
function buildPreview(promptSet) {
  const rows = promptSet.pairs.map(({ clean, corrupted, positive, negative }, index) => [
    String(index + 1),
    ...[clean, corrupted, formatAnswers(promptSet, positive), formatAnswers(promptSet, negative)].map((text) =>
      buildElement("bdi", {}, text),
    ),
  ]);
  const name = ngettext("{count} pair", "{count} pairs", rows.length);
  const table = buildTable(name, [name, ...Object.values(FIELD_LABELS)], rows);
  return buildElement("div", { class: "set-preview", tabindex: 0, role: "region", "aria-label": name }, table);
}

class SetEditor {
  #setContent = openDialog(_("Prompt set"));
  #renewSignal = createSignalSource();
  /** The result for the latest draft that was checked. @type {{promptSet?: PromptSet, errorMessage?: string}} */
  #preview = {};
  #isBusy = false;
  #filePicker = new TextFilePicker();
  /** @type {PromptOptions} */
  #draft;
  #submittedJson;
  #modelId;
  #examples;
  #presets;
  #onSubmit;

  /**
   * @param {ModelDetails} model @param {string[]} presets @param {PromptOptions} options
   * @param {(options: PromptOptions) => void} onSubmit
   */
  constructor(model, presets, options, onSubmit) {
    this.#modelId = model.id;
    this.#examples = createExamples(model);
    this.#presets = presets;
    this.#onSubmit = onSubmit;
    this.#submittedJson = JSON.stringify([options.template, options.table]);
    const stored = sessionStore.readJson(DRAFT_KEY);
    this.#draft = stored?.submittedJson === this.#submittedJson ? stored.draft : options;
    const { choice } = this.#draft;
    if (!isCustomChoice(choice)) this.#draft = { ...this.#draft, choice: options.choice ?? "template" };
    this.#checkDraft(0);
  }

  /** The draft, with an example in place of a chosen template or table that the user has not written yet. */
  get #options() {
    const { choice } = this.#draft;
    return isCustomChoice(choice) ? { [choice]: this.#examples[choice], ...this.#draft } : this.#draft;
  }

  /** @param {PromptOptions} fields */
  #updateDraft(fields, delayMs = PREVIEW_DEBOUNCE_MS) {
    this.#draft = { ...this.#draft, ...fields };
    sessionStore.writeJson(DRAFT_KEY, { submittedJson: this.#submittedJson, draft: this.#draft });
    this.#checkDraft(delayMs);
  }

  /** Preview the draft, and return whether it is valid and still current. @param {number} delayMs */
  async #checkDraft(delayMs) {
    const signal = this.#renewSignal();
    this.#isBusy = true;
    this.#renderDialog();
    await sleep(delayMs);
    const preview = await fetchChosenSet(this.#modelId, this.#options, signal).then(
      (promptSet) => ({ promptSet }),
      (error) => ({ errorMessage: catchApiError(error)?.message }),
    );
    if (signal.aborted) return false;
    [this.#preview, this.#isBusy] = [preview, false];
    this.#renderDialog();
    return "promptSet" in preview;
  }

  async #submitDraft() {
    if (!(await this.#checkDraft(0))) return;
    sessionStore.writeJson(DRAFT_KEY, null);
    closeDialog();
    this.#onSubmit(this.#options);
  }

  #buildPresetFields() {
    const presets = this.#presets;
    const select = buildSelect(
      _("Task"),
      presets.map((name) => SET_LABELS[name]),
      presets.indexOf(this.#draft.choice ?? ""),
      (index) => this.#updateDraft({ choice: presets[index] }, 0),
    );
    return [buildElement("div", { class: "row fields" }, buildField(_("Task"), "", select), this.#buildCountField())];
  }

  #buildTemplateFields() {
    const { template = this.#examples.template } = this.#options;
    const buildTemplateInput = (/** @type {keyof typeof template} */ name, props = {}) =>
      buildInput(template[name], (value) => this.#updateDraft({ template: { ...template, [name]: value } }), props);
    const textFields = Object.entries(FIELD_LABELS).map(([name, label]) =>
      buildField(label, "half", buildTemplateInput(/** @type {keyof typeof FIELD_LABELS} */ (name))),
    );
    const slots = { first: "{name}", second: "{name2}" };
    return [
      buildNote(
        _(
          "{first} takes a value from the line “name: one, two”, and {second} takes a different one. “/” links slots that belong together, and “|” separates answers.",
          slots,
        ),
      ),
      buildElement("div", { class: "row fields" }, textFields),
      buildField(_("Slots, one on each line"), "", buildTemplateInput("slots", { rows: 2 })),
      buildElement("div", { class: "row fields" }, this.#buildCountField(), this.#buildMetricField()),
    ];
  }

  #buildTableFields() {
    const handleInput = (/** @type {string} */ table) => {
      this.#filePicker.clearFile();
      this.#updateDraft({ table });
    };
    const fileControls = this.#filePicker.buildControls((table) =>
      table === undefined ? this.#renderDialog() : this.#updateDraft({ table }, 0),
    );
    const tableInput = buildInput(this.#options.table, handleInput, { rows: 6, wrap: "off" });
    return [
      buildNote(_("Keep the header row. Separate cells with commas, semicolons or tabs, and answers with “|”.")),
      buildField(_("Pairs, typed or pasted from a spreadsheet"), "", tableInput),
      buildElement("div", { class: "row" }, fileControls),
      this.#buildMetricField(),
    ];
  }

  #buildCountField() {
    const input = buildElement("input", {
      type: "number",
      min: 1,
      max: MAX_PAIR_COUNT,
      value: String(this.#draft.pairCount ?? ""),
      placeholder: String(DEFAULT_PAIR_COUNT),
      oninput: (/** @type {any} */ { target: { value } }) =>
        this.#updateDraft({ pairCount: value === "" ? undefined : Number(value) }),
    });
    return buildField(_("Number of pairs"), "", input);
  }

  #buildMetricField() {
    const metrics = /** @type {(keyof typeof METRIC_LABELS)[]} */ (Object.keys(METRIC_LABELS));
    const select = buildSelect(
      _("Metric"),
      Object.values(METRIC_LABELS).map(capitalizeText),
      metrics.indexOf(resolveKey(METRIC_LABELS, this.#draft.metric, "logit_difference")),
      (index) => this.#updateDraft({ metric: metrics[index] }, 0),
    );
    return buildField(_("Metric"), "half", select);
  }

  #renderDialog() {
    const { choice } = this.#draft;
    const [defaultPreset] = this.#presets;
    const tab = isCustomChoice(choice) ? choice : "preset";
    const tabs = { ...(defaultPreset && { preset: _("Bundled") }), template: _("Template"), table: _("Table or CSV") };
    const fields =
      tab === "template"
        ? this.#buildTemplateFields()
        : tab === "table"
          ? this.#buildTableFields()
          : this.#buildPresetFields();
    const { promptSet, errorMessage } = this.#preview;
    const selectTab = (/** @type {string} */ selected) =>
      selected !== tab && this.#updateDraft({ choice: selected === "preset" ? defaultPreset : selected }, 0);
    this.#setContent(
      buildChoiceGroup(_("Prompt set"), tabs, tab, selectTab, "tabs"),
      buildElement(
        "div",
        { class: "set-editor", key: tab, "aria-busy": this.#isBusy },
        buildElement("div", { class: "set-fields" }, fields),
        promptSet && buildPreview(promptSet),
      ),
      // Outside the editor, which scrolls on a small screen.
      errorMessage && buildElement("p", { class: "note error set-error", role: "alert" }, errorMessage),
      buildElement(
        "div",
        { class: "row set-actions" },
        buildNote(_("The corrupted text has as many tokens as the clean one, and leads to another answer.")),
        buildButton(_("Use this set"), () => this.#submitDraft(), { class: "primary align-end" }),
      ),
    );
  }
}

/**
 * `onSubmit` receives only a set that is valid for the model.
 * @param {ModelDetails} model @param {string[]} choices @param {PromptOptions} options
 * @param {(options: PromptOptions) => void} onSubmit
 */
export function openSetEditor(model, choices, options, onSubmit) {
  const presets = choices.filter((choice) => !isCustomChoice(choice));
  return new SetEditor(model, presets, options, onSubmit);
}
