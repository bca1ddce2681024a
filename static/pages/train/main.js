// The Train page: the form, one training job at a time, and the list of trained models.

/** @import { ViewContent } from "../../panel/view-layout.js" */
import { fetchJson } from "../../api/client.js";
import { connection } from "../../api/connection.js";
import { buildConnectionMessage } from "../../components/connection-message.js";
import { resolveKey } from "../../lib/collections.js";
import { buildElement, getElement, renderChildren } from "../../lib/dom.js";
import { _, locale } from "../../lib/i18n.js";
import { buildViewLayout } from "../../panel/view-layout.js";
import { trainedModelChannel } from "../../state/trained-models.js";
import { SAMPLE_LANGUAGES, TrainingJob } from "../../state/training-job.js";
import { buildButton, buildNote } from "../../ui/controls.js";
import { SINGLE_CLICK_PROPS } from "../../ui/double-click.js";
import {
  buildAttentionContent,
  buildLossContent,
  buildResultSummary,
  buildSamplesContent,
  buildTrainingProgress,
} from "../../views/training/monitor.js";
import { buildCorpusFields } from "./corpus-fields.js";
import { buildConfigFields } from "./form-fields.js";
import { TrainingForm } from "./form-state.js";
import { buildIntroduction } from "./introduction.js";
import { buildDownloadLink, buildExplorerLinks, TrainedModelMenu } from "./trained-model-list.js";

let trainingInfo = await fetchJson("GET /api/train");
/** @type {TrainingJob | undefined} */
let job;
const form = new TrainingForm(trainingInfo, resolveKey(SAMPLE_LANGUAGES, locale.split(/[-_]/)[0], "en"));
const modelMenu = new TrainedModelMenu(renderPage, publishModelChange);

async function startTraining() {
  const body = form.isReady && form.createRequestBody();
  if (!body) return;
  form.setErrorMessage("");
  const completion = displayJob(new TrainingJob(form.draft.config)).runTraining(body);
  // In the single-column layout the charts are below the form.
  getElement("training-controls").scrollIntoView({ block: "start", behavior: "smooth" });
  await completion;
  await publishModelChange();
}

/** Show the session's running training, or else its latest one. */
async function rejoinTraining() {
  const { trainings } = trainingInfo;
  const training = trainings.find(({ running }) => running) ?? trainings[0];
  if (!training) return;
  await displayJob(new TrainingJob(training.recipe)).rejoinTraining(training.id);
  if (training.running) await publishModelChange();
}

/** @param {TrainingJob} newJob */
function displayJob(newJob) {
  job = newJob;
  job.addEventListener("change", renderPage);
  renderPage();
  return job;
}

async function refreshTrainingInfo() {
  trainingInfo = await fetchJson("GET /api/train");
  renderPage();
}

async function publishModelChange() {
  trainedModelChannel.postMessage(null);
  await refreshTrainingInfo();
}

/** @param {string} id @param {ViewContent | undefined} content */
function renderSection(id, content) {
  const element = getElement(id);
  element.hidden = !content;
  element.ariaLabel = content?.title ?? null;
  renderChildren(element, content ? buildViewLayout(content, []) : []);
}

function buildTrainingControls() {
  const runningJob = job?.isRunning ? job : undefined;
  const disabledMessage = _("Training is off on this server. Its operator can start it with --training.");
  const errorMessage = trainingInfo.allowed ? form.errorMessage || job?.errorMessage : disabledMessage;
  return [
    runningJob?.modelId && buildNote(_("You can leave this page: the training goes on.")),
    runningJob
      ? buildButton(_("Stop and keep the best"), () => runningJob.stopTraining(), {
          ...SINGLE_CLICK_PROPS,
          disabled: runningJob.isStopping,
        })
      : buildButton(_("Start training"), startTraining, {
          ...SINGLE_CLICK_PROPS,
          class: "primary",
          disabled: !trainingInfo.allowed || !form.isReady,
        }),
    buildElement("p", { class: "error-message", role: "alert" }, errorMessage),
    buildConnectionMessage(),
  ];
}

function renderPage() {
  const [plan, result] = [job?.plan, job?.result];
  const trainedModel = trainingInfo.models.find(({ id }) => id === job?.modelId);
  renderChildren(getElement("page-actions"), modelMenu.buildMenu(trainingInfo));
  renderChildren(getElement("corpus-fields"), buildCorpusFields(form));
  renderChildren(getElement("config-fields"), buildConfigFields(form, trainingInfo.sizes));
  renderChildren(getElement("training-controls"), buildTrainingControls());
  getElement("training-form").toggleAttribute("disabled", Boolean(job?.isRunning));
  renderChildren(getElement("progress"), job?.isRunning ? buildTrainingProgress(job) : []);
  renderChildren(
    getElement("result"),
    result
      ? [
          buildResultSummary(result, plan),
          trainedModel &&
            buildElement("div", { class: "row" }, buildExplorerLinks(trainedModel), buildDownloadLink(trainedModel)),
        ]
      : [],
  );
  renderSection("loss", job && plan ? buildLossContent(job, plan) : buildIntroduction());
  renderSection("samples", plan && job?.evaluations.length ? buildSamplesContent(job, plan) : undefined);
  renderSection("heads", plan && job?.evaluations.length ? buildAttentionContent(job, plan) : undefined);
}

await form.restoreDraft();
form.addEventListener("change", renderPage);
for (const type of ["change", "click"]) {
  getElement("training-form").addEventListener(type, () => job?.clearError()); // It refers to the previous form values.
}
connection.addEventListener("change", renderPage);
trainedModelChannel.addEventListener("message", refreshTrainingInfo);
window.addEventListener("beforeunload", (event) => {
  if (form.hasUnsavedText) event.preventDefault();
});
renderPage();
rejoinTraining();
