// Rank-one model editing (ROME): the edit form, and the model's outputs before and after the edit.

/** @import { Experiment, JobResult, RequestBody } from "../../api/types.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { formatPercent, formatRoundedPercent } from "../../lib/number-format.js";
import { formatToken } from "../../lib/text-format.js";
import { subscribeToJob } from "../../panel/job-progress.js";
import { listInterventions } from "../../state/interventions.js";
import { formatSublayerLabel, listStacks, parseSublayerName } from "../../state/sublayers.js";
import { buildButton, buildNote } from "../../ui/controls.js";
import { createDraftProps } from "../../ui/drafts.js";
import { buildForm, buildTextField } from "../../ui/forms.js";
import { buildTable } from "../../ui/table.js";

/**
 * `phrasings` and `unrelated` contain one prompt per line.
 * @typedef {Record<"prompt" | "subject" | "answer" | "station" | "phrasings" | "unrelated", string>} EditFormValues
 */
/** @typedef {JobResult<"POST /api/edit">["trials"][number]} EditTrial */

/** Return the default form values. @param {ViewContext} context @returns {EditFormValues} */
function getDefaultFormValues({ model, experiment }) {
  const emptyValues = {
    prompt: experiment.text ?? "",
    subject: "",
    answer: "",
    station: "",
    phrasings: "",
    unrelated: "",
  };
  const supportsDefaultFact =
    model.family !== "encoder-decoder" && (model.origin === "built-in" || model.origin === "catalogue");
  if (!supportsDefaultFact) return emptyValues;
  const formatPrompts = (/** @type {string[]} */ ...texts) =>
    texts.map((text) => (model.mask_token ? `${text} ${model.mask_token}.` : text)).join("\n");
  return {
    ...emptyValues,
    prompt: formatPrompts("The Eiffel Tower is in the city of"),
    subject: "Eiffel Tower",
    answer: "Rome",
    phrasings: formatPrompts(
      "The Eiffel Tower is located in",
      "We visited the Eiffel Tower in",
      "To see the Eiffel Tower, go to",
    ),
    unrelated: formatPrompts(
      "The Louvre is in the city of",
      "The Kremlin is in the city of",
      "France has its capital in",
    ),
  };
}

/**
 * Return the submitted form values, or else those of the experiment's last edit.
 * @param {ViewContext} context @returns {EditFormValues | undefined}
 */
function getSubmittedValues(context) {
  const submittedValues = context.selection.fact ?? context.experiment.edits?.at(-1);
  if (typeof submittedValues?.prompt !== "string") return undefined;
  const defaults = getDefaultFormValues(context);
  const fallbacks =
    submittedValues.subject === defaults.subject ? defaults : { ...defaults, phrasings: "", unrelated: "" };
  return /** @type {EditFormValues} */ (
    Object.fromEntries(Object.entries(fallbacks).map(([name, value]) => [name, String(submittedValues[name] ?? value)]))
  );
}

/** @param {ViewContext} context @param {EditFormValues} formValues */
function buildEditForm({ scene, run }, formValues) {
  const ffns = run.stacks[listStacks(run)[0]].stations.filter(({ kind }) => kind === "ffn");
  const options = [
    buildElement("option", { value: "" }, _("the usual one")),
    ...ffns.map(({ name }) => buildElement("option", { value: name }, formatSublayerLabel(name, run.family))),
  ];
  return buildForm(
    (fact) => scene.updateSelection({ fact }),
    [
      buildTextField(_("Prompt"), "prompt", formValues.prompt),
      buildTextField(_("Its subject"), "subject", formValues.subject),
      buildTextField(_("New answer"), "answer", formValues.answer),
      buildElement(
        "label",
        { class: "field" },
        _("FFN to change"),
        buildElement("select", createDraftProps("station", formValues.station), options),
      ),
      buildTextField(_("Other phrasings, one a line"), "phrasings", formValues.phrasings, 3),
      buildTextField(_("Facts that should stay"), "unrelated", formValues.unrelated, 3),
      buildElement("button", { class: "primary" }, _("Edit")),
    ],
  );
}

/**
 * @param {string} name
 * @param {EditTrial[]} trials
 * @param {string} answer
 * @param {(trial: EditTrial) => Child} buildStatus
 */
function buildTrialTable(name, trials, answer, buildStatus) {
  const formatOutput = (/** @type {EditTrial["before"]} */ { best, tokens, text }) =>
    tokens.length > 1 && text
      ? formatToken({ text })
      : `${formatToken(best)} ${formatRoundedPercent(best.probability)}`;
  const rows = trials.map((trial) => [
    trial.prompt,
    formatOutput(trial.before),
    formatOutput(trial.after),
    formatPercent(trial.after.probability),
    buildStatus(trial),
  ]);
  return (
    trials.length > 0 &&
    buildElement(
      "div",
      { class: "edit-results" },
      buildTable(name, [name, _("before"), _("after"), _("“{answer}” now", { answer }), _("result")], rows),
    )
  );
}

/**
 * Return the recovery hint for a failed edit. `experiment` excludes the edit.
 * @param {Experiment} experiment @param {string} sublayer
 */
function formatRecoveryHint(experiment, sublayer) {
  const definedFields = Object.entries(experiment).filter(([, value]) => value !== undefined);
  if (listInterventions(/** @type {Experiment} */ (Object.fromEntries(definedFields))).length)
    return _("It is made for the baseline model, so your other changes may be in its way.");
  return parseSublayerName(sublayer).block > 0
    ? _("Try an earlier FFN, or another prompt.")
    : _("Try another prompt or answer.");
}

/** Whether greedy decoding gives the same tokens before and after the edit. @param {EditTrial} trial */
function isUnchanged({ before, after }) {
  const [idsBefore, idsAfter] = [before, after].map(({ tokens }) => tokens.map(({ id }) => id).join());
  return idsBefore === idsAfter;
}

/** @param {EditTrial} trial */
function buildTargetStatus({ before, after }) {
  if (before.says_answer) return after.says_answer ? buildNote(_("unchanged")) : buildNote(_("changed"), "error");
  return after.says_answer ? buildNote(_("moved"), "success") : buildNote(_("did not move"), "error");
}

/** @param {ViewContext} context @param {EditFormValues} formValues @returns {Child[]} */
function buildEditResults(context, { prompt, subject, answer, station: sublayer, ...promptLists }) {
  const { scene, experiment, run } = context;
  const [phrasings, unrelated] = [promptLists.phrasings, promptLists.unrelated].map((text) =>
    text.split(/\r?\n/).filter((line) => line.trim() && line.trim() !== prompt.trim()),
  );
  /** @type {RequestBody<"POST /api/edit">["edit"]} */
  const requestedEdit = { prompt, subject, answer, station: sublayer || undefined };
  const appliedEdits = experiment.edits ?? [];
  const otherEdits = appliedEdits.filter((item) => item.prompt !== prompt || item.subject !== subject);
  const isApplied = appliedEdits.some(
    (item) => !otherEdits.includes(item) && item.answer === answer && (item.station ?? "") === sublayer,
  );
  const baseExperiment = {
    ...experiment,
    text: prompt,
    target: undefined,
    chat: undefined,
    continuation: undefined,
    patches: undefined,
    edits: otherEdits.length ? otherEdits : undefined,
  };
  const { result, status } = subscribeToJob(context, "POST /api/edit", {
    experiment: baseExperiment,
    edit: requestedEdit,
    prompts: [...phrasings, ...unrelated],
  });
  if (!result) return [status];

  const { trials } = result;
  const [targetTrials, unrelatedTrials] = [trials.slice(0, 1 + phrasings.length), trials.slice(1 + phrasings.length)];
  const movablePhrasings = targetTrials.slice(1).filter(({ before }) => !before.says_answer);
  const wasKnown = trials[0].before.says_answer;
  const placeholders = {
    answer,
    ffn: formatSublayerLabel(result.station, run.family),
    moved: movablePhrasings.filter(({ after }) => after.says_answer).length,
    phrasings: movablePhrasings.length,
    stayed: unrelatedTrials.filter(isUnchanged).length,
    facts: unrelatedTrials.length,
  };
  const sentences = [
    wasKnown
      ? _("The model already said “{answer}”, so this answer is unchanged.", placeholders)
      : _("The edit took, in {ffn}.", placeholders),
    movablePhrasings.length > 0 && _("Other phrasings that follow: {moved} of {phrasings}.", placeholders),
    unrelatedTrials.length > 0 && _("Other facts that stay: {stayed} of {facts}.", placeholders),
  ];
  const failureMessage = _(
    "The edit did not take: with {ffn} changed, the model still does not say “{answer}”.",
    placeholders,
  );
  const summary = result.took
    ? buildNote(sentences.filter(Boolean).join(" "), wasKnown ? "hint" : "success")
    : buildNote(`${failureMessage} ${formatRecoveryHint(baseExperiment, result.station)}`, "error");
  const applyButton = isApplied
    ? buildButton(
        _("Undo the edit"),
        () =>
          scene.updateState(
            { edits: baseExperiment.edits },
            { fact: { prompt, subject, answer, station: sublayer, ...promptLists } },
          ),
        { class: "danger" },
      )
    : buildButton(_("Use the edited model"), () =>
        scene.updateState({ ...baseExperiment, edits: [...otherEdits, requestedEdit] }),
      );
  return [
    buildElement("div", { class: "row" }, summary, applyButton),
    buildTrialTable(_("The fact"), targetTrials, answer, buildTargetStatus),
    buildTrialTable(_("Other facts"), unrelatedTrials, answer, (trial) =>
      isUnchanged(trial) ? buildNote(_("stayed"), "success") : buildNote(_("changed"), "error"),
    ),
  ];
}

/** @type {View} */
export function renderFactEditing(context) {
  const formValues = getSubmittedValues(context);
  return {
    title: _("Edit a fact"),
    caption: _(
      "One FFN gets one new detector for the subject, tied to an addition that makes the model give your answer (a rank-one edit). Only your link changes. An edit that takes does not prove that the fact was stored there.",
    ),
    body: [
      buildEditForm(context, formValues ?? { ...getDefaultFormValues(context), ...context.selection.draft }),
      ...(formValues ? buildEditResults(context, formValues) : []),
    ],
  };
}
