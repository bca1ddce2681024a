// The state of the training form. It is restored after a reload.

/** @import { FilePreview, SampleLanguage, TrainingConfig, TrainingInfo } from "../../api/types.js" */
import { fetchJson } from "../../api/client.js";
import { catchApiError } from "../../api/errors.js";
import { createSignalSource } from "../../lib/async.js";
import { _ } from "../../lib/i18n.js";
import { readDraftValue, writeDraftValue } from "./draft-storage.js";

/** @typedef {SampleLanguage | "custom" | "file"} CorpusSource */
/** @typedef {{name: string, bytes: ArrayBuffer, encoding?: string}} Upload */
/** @typedef {{config: TrainingConfig, source: CorpusSource, customText: string, upload: Upload | null}} Draft */

/** Dispatches "change" when the corpus or the configuration changes. */
export class TrainingForm extends EventTarget {
  /** The persisted values. Selecting a source changes neither `customText` nor `upload`. @type {Draft} */
  draft;
  /** The selected sample, once it is loaded. @type {{title: string, text: string} | undefined} */
  sample;
  /** How the server decodes `draft.upload`. @type {FilePreview | undefined} */
  preview;
  isLoading = false;
  /** Whether the latest write of `customText` failed, so that leaving the page would lose it. */
  hasUnsavedText = false;
  errorMessage = "";
  #renewLoadSignal = createSignalSource();

  /** @param {TrainingInfo} trainingInfo @param {SampleLanguage} defaultLanguage */
  constructor({ defaults: { size, positions, context, seconds }, limits }, defaultLanguage) {
    super();
    this.limits = limits;
    const config = { size, positions, context, seconds };
    this.draft = { config, source: defaultLanguage, customText: "", upload: null };
  }

  get maxMegabytes() {
    return this.limits.bytes / 2 ** 20;
  }

  /** The text of the selected source. For a file, only its start. */
  get displayedText() {
    const { source, customText } = this.draft;
    if (source === "custom") return customText;
    return (source === "file" ? this.preview?.decoded?.excerpt : this.sample?.text) ?? "";
  }

  /** An edited sample becomes `customText`, so a sample is read-only while that would overwrite a text. */
  get isTextEditable() {
    const { source, customText } = this.draft;
    return source === "custom" || (source !== "file" && !customText.trim());
  }

  /** Whether the selected text has arrived, and a selected file was decoded. */
  get isReady() {
    return !this.isLoading && (this.draft.source !== "file" || Boolean(this.preview?.decoded));
  }

  async restoreDraft() {
    const entries = Object.entries(this.draft).map(async ([key, value]) => [key, (await readDraftValue(key)) ?? value]);
    this.draft = Object.fromEntries(await Promise.all(entries));
    if (this.draft.source === "file" && !this.draft.upload) this.draft.source = "custom"; // It could not be stored.
    this.#loadSource();
  }

  /** @param {Partial<TrainingConfig>} changes */
  updateConfig(changes) {
    this.#updateDraft({ config: { ...this.draft.config, ...changes } });
    this.#dispatchChange();
  }

  /** @param {string} customText */
  setCustomText(customText) {
    this.#updateDraft({ source: "custom", customText });
    this.#loadSource();
  }

  /** @param {CorpusSource} source */
  selectSource(source) {
    this.#updateDraft({ source });
    this.#loadSource();
  }

  /** @param {string} encoding */
  selectEncoding(encoding) {
    if (this.draft.upload) this.#updateDraft({ upload: { ...this.draft.upload, encoding } });
    this.#loadSource();
  }

  /** @param {string} errorMessage */
  setErrorMessage(errorMessage) {
    this.errorMessage = errorMessage;
    this.#dispatchChange();
  }

  /**
   * Copy `file` into memory, because browsers cannot upload a file that changed on disk after its selection.
   * @param {File} file
   */
  async loadFile(file) {
    if (this.#rejectOversizedContent(file)) return;
    const bytes = await file.arrayBuffer().catch(() => null);
    if (!bytes) return this.setErrorMessage(_("“{file}” cannot be read. Choose a text file.", { file: file.name }));
    this.preview = undefined;
    this.#updateDraft({ source: "file", upload: { name: file.name, bytes } });
    this.#loadSource();
  }

  /** Return the request body, or null if the text exceeds the size limit. */
  createRequestBody() {
    const { source, upload, config } = this.draft;
    if (source === "file" && upload) return createFormData(upload, config);
    const text = this.displayedText;
    return this.#rejectOversizedContent(new Blob([text])) ? null : { text, title: this.sample?.title, ...config };
  }

  /** Fetch the selected sample, or the preview of the selected file. */
  async #loadSource() {
    const [{ source, upload }, signal] = [this.draft, this.#renewLoadSignal()];
    this.sample = undefined;
    this.isLoading = source !== "custom";
    this.setErrorMessage("");
    if (source === "custom") return;
    try {
      if (source !== "file")
        this.sample = await fetchJson("GET /api/train/samples/{language}", { params: { language: source }, signal });
      else if (upload)
        this.preview = await fetchJson("POST /api/train/preview", { body: createFormData(upload), signal });
    } catch (error) {
      const apiError = catchApiError(error);
      if (!apiError) return;
      this.errorMessage = apiError.message;
      this.preview = undefined;
    }
    this.isLoading = false;
    this.#dispatchChange();
  }

  /**
   * Each value has its own key, so that another tab's change of a setting does not overwrite the text.
   * @param {Partial<Draft>} changes
   */
  #updateDraft(changes) {
    this.draft = { ...this.draft, ...changes };
    for (const [key, value] of Object.entries(changes)) {
      writeDraftValue(key, value).then((isSaved) => {
        if (key === "customText") this.hasUnsavedText = !isSaved && Boolean(value);
      });
    }
  }

  /**
   * Checked on the client, because a server that rejects an upload midway is indistinguishable from a network failure.
   * @param {Blob} content
   */
  #rejectOversizedContent({ size }) {
    const isTooLarge = size > this.limits.bytes;
    if (isTooLarge) {
      const placeholders = { megabytes: this.maxMegabytes };
      this.setErrorMessage(_("The text is larger than the limit of {megabytes} MB. Use a part of it.", placeholders));
    }
    return isTooLarge;
  }

  #dispatchChange() {
    this.dispatchEvent(new Event("change"));
  }
}

/** @param {Upload} upload @param {Partial<TrainingConfig>} config */
function createFormData({ name, bytes, encoding }, config = {}) {
  const formData = new FormData();
  for (const [field, value] of Object.entries(config)) formData.set(field, String(value));
  if (encoding) formData.set("encoding", encoding);
  formData.set("file", new File([bytes], name));
  return formData;
}
