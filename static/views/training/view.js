// The training view of lessons: the loss chart and samples, or the attention maps, of a live or recorded training job.

/** @import { SampleLanguage, TrainingInfo } from "../../api/types.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
import { fetchCached } from "../../api/cache.js";
import { sleep } from "../../lib/async.js";
import { resolveKey } from "../../lib/collections.js";
import { buildElement } from "../../lib/dom.js";
import { canModifyServer } from "../../lib/embedding.js";
import { _, locale } from "../../lib/i18n.js";
import { IS_STATIC_SITE } from "../../lib/site.js";
import { loadRecording } from "../../state/lessons.js";
import { SAMPLE_LANGUAGES, TrainingJob } from "../../state/training-job.js";
import { buildButton, buildChoiceGroup, buildNote } from "../../ui/controls.js";
import { SINGLE_CLICK_PROPS } from "../../ui/double-click.js";
import {
  buildAttentionHistoryContent,
  buildLossContent,
  buildResultSummary,
  buildSamplesContent,
  buildTrainingProgress,
} from "./monitor.js";

const TIME_LIMIT_SECONDS = 30;
const REPLAY_INTERVAL_MS = 500;

/**
 * Module state, so that a job persists across lesson steps.
 * @type {{job: TrainingJob, isRecorded: boolean, fallbackReason?: string} | undefined}
 */
let activeTraining;
let hasCheckedForRunningJob = false;

/**
 * Replay a recorded job with `delayMs` between lines. `fallbackReason` says why live training is unavailable.
 * @param {SampleLanguage} language
 * @param {TrainingInfo} trainingInfo
 * @param {number} delayMs
 * @param {string} [fallbackReason]
 */
async function replayRecording(language, trainingInfo, delayMs, fallbackReason) {
  const { lines, result } = await loadRecording(language);
  const job = new TrainingJob({ ...trainingInfo.defaults, seconds: result.seconds });
  const playback = (async () => {
    for (const line of lines) {
      job.handleLine(line);
      if (delayMs && !job.isStopping) await sleep(delayMs);
    }
    job.finishTraining(result);
  })();
  if (!delayMs) await playback;
  return { job, isRecorded: true, fallbackReason };
}

/** @param {ViewContext} context @param {SampleLanguage} language @param {TrainingInfo} trainingInfo */
async function startTraining({ scene }, language, trainingInfo) {
  const rerenderScene = () => scene.updateSelection({});
  if (trainingInfo.allowed) {
    const config = { ...trainingInfo.defaults, seconds: TIME_LIMIT_SECONDS };
    const job = new TrainingJob(config);
    activeTraining = { job, isRecorded: false };
    rerenderScene();
    const sample = await fetchCached("GET /api/train/samples/{language}", { params: { language } });
    await job.runTraining({ ...sample, ...config }, { retryWhenBusy: false });
    if (!job.errorMessage) return;
  }
  activeTraining = await replayRecording(
    language,
    trainingInfo,
    REPLAY_INTERVAL_MS,
    activeTraining?.job.errorMessage ||
      (canModifyServer && !IS_STATIC_SITE ? _("Training is off on this server.") : ""),
  );
  rerenderScene();
}

/** Rejoin a training that this view started before the page was reloaded. @param {TrainingInfo} trainingInfo */
function rejoinTraining({ trainings }) {
  hasCheckedForRunningJob = true;
  const training = trainings.find(({ running, recipe }) => running && recipe.seconds === TIME_LIMIT_SECONDS);
  if (!training) return;
  activeTraining = { job: new TrainingJob(training.recipe), isRecorded: false };
  activeTraining.job.rejoinTraining(training.id);
}

/** @type {View} */
export async function renderTraining(context) {
  const { scene, selection, signal } = context;
  const serverInfo = await fetchCached("GET /api/train");
  const trainingInfo = canModifyServer ? serverInfo : { ...serverInfo, allowed: false, trainings: [] };
  if (!hasCheckedForRunningJob) rejoinTraining(trainingInfo);
  const language = resolveKey(SAMPLE_LANGUAGES, selection.sample, resolveKey(SAMPLE_LANGUAGES, locale, "en"));
  const userTraining = selection.recorded ? undefined : activeTraining;
  const { job, isRecorded, fallbackReason } = userTraining ?? (await replayRecording(language, trainingInfo, 0));
  if (userTraining) job.addEventListener("change", () => scene.updateSelection({}), { signal });
  const { plan, result, isRunning } = job;
  const languageSelector = buildChoiceGroup(_("Sample texts"), SAMPLE_LANGUAGES, language, (sample) => {
    if (!isRunning) activeTraining = undefined;
    scene.updateSelection({ sample });
  });
  const actionButton = isRunning
    ? buildButton(_("Stop"), () => (isRecorded ? (job.isStopping = true) : job.stopTraining()), {
        ...SINGLE_CLICK_PROPS,
        disabled: job.isStopping,
      })
    : buildButton(
        trainingInfo.allowed ? _("Train it now") : _("Replay the training"),
        () => startTraining(context, language, trainingInfo),
        { ...SINGLE_CLICK_PROPS, class: "primary" },
      );
  const recordingNote =
    isRecorded &&
    buildNote([fallbackReason, fallbackReason && " ", _("This is a recording of a real training.")], "summary");
  const controlRow = buildElement(
    "div",
    { class: "row" },
    !isRunning && languageSelector,
    !selection.recorded && actionButton,
    recordingNote,
  );
  const statusRow = buildElement(
    "div",
    { class: "row progress" },
    result && plan ? buildResultSummary(result, plan) : isRecorded ? null : buildTrainingProgress(job),
  );
  if (!plan || !job.evaluations.length)
    return { title: _("Loss during training"), caption: "", body: [controlRow, statusRow] };
  const tabs = { loss: _("Loss"), attention: _("Attention weights") };
  const tab = resolveKey(tabs, selection.tab, "loss");
  const tabSelector = buildChoiceGroup(_("Training"), tabs, tab, (name) => scene.updateSelection({ tab: name }));
  if (tab === "attention") {
    const attentionContent = buildAttentionHistoryContent(job, plan);
    return {
      ...attentionContent,
      controls: [tabSelector],
      body: [controlRow, ...attentionContent.body, isRunning && statusRow],
    };
  }
  const lossContent = buildLossContent(job, plan);
  const samplesContent = buildSamplesContent(job, plan);
  const samples = buildElement("div", { class: "samples" }, buildNote(samplesContent.caption), samplesContent.body);
  return {
    ...lossContent,
    controls: [tabSelector, ...(lossContent.controls ?? [])],
    body: [
      controlRow,
      buildElement("div", { class: "columns" }, buildElement("div", { class: "chart" }, lossContent.body), samples),
      statusRow,
    ],
  };
}
