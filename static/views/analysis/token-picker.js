// A token picker that lists candidates and accepts a typed word.

/** @import { Token } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { ViewContext } from "../../panel/mount.js" */
import { catchApiError } from "../../api/errors.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatToken, quoteToken } from "../../lib/text-format.js";
import { removeInterventions } from "../../state/interventions.js";
import { hasLabels, listLabels, predictsSpan } from "../../state/output-head.js";
import { buildButton, buildNote, buildSelect } from "../../ui/controls.js";
import { createDraftProps, discardDrafts } from "../../ui/drafts.js";

/** @typedef {{token: Token | null, control: Child[], note: Child}} TokenPicker */

/**
 * Return the first token of `word`, and a note that offers its other spelling, with or without a leading space.
 * @param {ViewContext} context @param {string} field @param {string} word @param {number} [position]
 */
async function tokenizeWord({ scene, experiment, fetchForExperiment }, field, word, position) {
  try {
    const fields = { experiment: removeInterventions(experiment), text: word, position };
    const { spellings } = await fetchForExperiment("POST /api/spellings", fields);
    // A first token that is only the added space does not identify the word.
    const [tokens = spellings[0] ?? [], otherTokens] = spellings.filter(([first]) => first.text.trim());
    const placeholders = { word, count: tokens.length, token: tokens[0] && quoteToken(tokens[0]) };
    const isOtherComparable = otherTokens && otherTokens.length <= tokens.length; // Otherwise it is only fragments.
    const otherToken = isOtherComparable && { id: otherTokens[0].id, text: otherTokens[0].text };
    const sentences = [
      tokens.length > 1 && _("“{word}” makes {count} tokens. This is about the first, {token}.", placeholders),
      otherToken && position !== undefined && _("{token} is the likelier spelling here.", placeholders),
    ].filter(Boolean);
    const offerButton =
      otherToken &&
      buildButton(
        _("Use {token} instead", { token: quoteToken(otherToken) }),
        () => scene.updateSelection({ [field]: otherToken }),
        { class: "link" },
      );
    const note =
      (sentences.length > 0 || offerButton) &&
      buildNote([sentences.join(" "), " ", offerButton], tokens.length > 1 ? "hint" : "");
    return { token: tokens[0], note };
  } catch (error) {
    return { token: undefined, note: buildNote(catchApiError(error)?.message, "error") };
  }
}

/** Focus the input that the next render adds after `select`. @param {HTMLSelectElement} select */
function focusWordInputWhenRendered(select) {
  const observer = new MutationObserver(() => {
    const input = select.nextElementSibling;
    if (!(input instanceof HTMLInputElement)) return;
    observer.disconnect();
    input.focus();
  });
  observer.observe(select.parentElement ?? select, { childList: true });
}

/**
 * Build a picker for `selection[field]`. The first of `candidates` is the default.
 * @param {ViewContext} context
 * @param {string} field
 * @param {string} name
 * @param {Token[]} candidates
 * @param {object} options
 * @param {number} [options.position] A typed word takes the spelling that is more probable at this output position.
 *   With it, a head that has labels offers those instead of tokens.
 * @param {string} [options.noneLabel] Adds an option for no token.
 * @param {boolean} [options.defaultsToNone] No token is the default.
 * @param {Token} [options.excludedToken] If it is requested, the default replaces it.
 * @returns {Promise<TokenPicker>}
 */
export async function buildTokenPicker(context, field, name, candidates, options = {}) {
  const { position, noneLabel, defaultsToNone, excludedToken } = options;
  const { scene, selection, model } = context;
  const requested = selection[field];
  const isTextEntry = typeof requested === "string";
  const typedResult = isTextEntry && requested ? await tokenizeWord(context, field, requested, position) : undefined;
  const isLabelPicker = position !== undefined && hasLabels(model);
  const labelTokens = listLabels(model);
  const isValidToken =
    typeof requested?.text === "string" &&
    Number.isInteger(requested.id) &&
    requested.id >= 0 &&
    requested.id < (isLabelPicker ? labelTokens.length : model.config.vocabulary);
  /** @type {Token | undefined} */
  const requestedToken =
    typedResult?.token ?? (isValidToken ? (isLabelPicker ? labelTokens[requested.id] : requested) : undefined);
  const isExcluded = requestedToken && requestedToken.id === excludedToken?.id;
  const defaultToken = defaultsToNone ? null : (candidates[0] ?? null);
  const token = requested === null && noneLabel ? null : requestedToken && !isExcluded ? requestedToken : defaultToken;
  const exclusionNote =
    isExcluded &&
    token &&
    buildNote(
      _("{token} cannot be set against itself, so {other} takes its place.", {
        token: quoteToken(requestedToken),
        other: quoteToken(token),
      }),
      "hint",
    );

  const createOption = (/** @type {Token} */ { id, text }) => (isLabelPicker ? labelTokens[id] : { id, text });
  const tokens = [
    ...new Map([...candidates, ...(token ? [token] : [])].map((item) => [item.id, createOption(item)])).values(),
  ];
  const canType = isTextEntry || !isLabelPicker; // Every label is a candidate.
  const values = [...tokens, ...(noneLabel ? [null] : []), ...(canType ? [""] : [])];
  const labels = [...tokens.map(formatToken), ...(noneLabel ? [noneLabel] : []), ...(canType ? [_("Type one…")] : [])];
  const selectedIndex = isTextEntry
    ? values.length - 1
    : token
      ? tokens.findIndex(({ id }) => id === token.id)
      : tokens.length;
  const handleChange = (/** @type {any} */ event) => {
    discardDrafts([field]);
    scene.updateSelection({ [field]: event.target.value });
  };
  const wordInput =
    isTextEntry &&
    buildElement("input", {
      type: "text",
      class: "token-input",
      ...createDraftProps(field, requested),
      "aria-label": _("Type: {name}", { name }),
      spellcheck: "false",
      dir: "auto",
      onchange: handleChange,
    });
  return {
    token,
    control: [
      buildSelect(name, labels, selectedIndex, (index, select) => {
        if (values[index] === "") focusWordInputWhenRendered(select);
        scene.updateSelection({ [field]: values[index] });
      }),
      wordInput,
    ],
    note: exclusionNote || typedResult?.note,
  };
}

/**
 * Return the baseline's top predictions, so that interventions do not change the default metric, followed by the other
 * labels or by the input tokens.
 * @param {ViewContext} context @returns {Promise<Token[]>}
 */
export async function fetchCandidateTokens({
  fetchForExperiment,
  experiment,
  outputPosition,
  run,
  model,
  outputStack,
}) {
  if (predictsSpan(model)) return listLabels(model);
  const { next } = await fetchForExperiment("POST /api/next", {
    experiment: removeInterventions(experiment),
    position: outputPosition,
  });
  return [...next, ...(hasLabels(model) ? listLabels(model) : run.tokens[outputStack])];
}
