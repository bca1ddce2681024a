// One launch of the SCORM package: it holds the learner's progress, and reports each change to the LMS.

/** @import { LessonSummary } from "../../api/types.js" */
/** @import { ScormApi } from "./runtime.js" */
import { LessonProgress, computeScore, listAssignedLessons } from "../../state/lesson-progress.js";
import { formatTimespan, isSuccess } from "./runtime.js";
import { encodeSuspendData, restoreSuspendData } from "./suspend-data.js";

const MAX_IDENTIFIER_CHARACTERS = 255;
const RETRY_INTERVAL_MS = 10_000;
/** A choice is one character: a to z, then 0 to 9. */
const CHOICE_LABELS = "abcdefghijklmnopqrstuvwxyz0123456789";

/** Implements `LmsSession` of state/lms-session.js. Nothing is stored in the browser, which learners may share. */
export class ScormSession extends EventTarget {
  /** @type {Map<string, string>} */
  #items = new Map();
  /** The values that the LMS has committed, by data model element. @type {Record<string, string>} */
  #committedValues = {};
  /** The questions whose answer the LMS has. @type {Set<string>} */
  #reportedInteractionIds = new Set();
  /** The slug of the most recently visited lesson. */
  #location = "";
  #isReportScheduled = false;
  #isReadOnly = false;
  #wasCompleted = false;
  #api;
  #entries;
  #lessons;
  #assignedLessons;

  store = {
    readText: (/** @type {string} */ key) => this.#items.get(key) ?? "",
    writeText: (/** @type {string} */ key, /** @type {string} */ text) => {
      this.#items.set(key, text);
      if (key.startsWith("seen.")) this.#location = key.slice("seen.".length);
      this.#scheduleReport();
    },
  };

  /** @param {(LessonSummary & {url: string})[]} course @param {ScormApi | undefined} api */
  constructor(course, api) {
    super();
    this.#entries = course.map((summary) => ({ ...summary, progress: new LessonProgress(summary, this.store) }));
    this.#lessons = this.#entries.map(({ progress }) => progress);
    this.#assignedLessons = listAssignedLessons(this.#entries).map(({ progress }) => progress);
    this.#api = api;
    this.isSaved = Boolean(api);
    if (!api) return;
    const getValue = (/** @type {string} */ element) => String(api.LMSGetValue(element) ?? "");
    restoreSuspendData(getValue("cmi.suspend_data"), this.#lessons);
    this.#reportedInteractionIds = new Set(this.#listInteractions().map(({ id }) => id));
    this.#location = getValue("cmi.core.lesson_location");
    this.#isReadOnly = ["browse", "review"].includes(getValue("cmi.core.lesson_mode"));
    this.#wasCompleted = ["completed", "passed"].includes(getValue("cmi.core.lesson_status"));
    this.#scheduleReport();
    setInterval(() => this.#report(), RETRY_INTERVAL_MS);
  }

  /** The step that the learner visited last, if any. */
  get resumeUrl() {
    const entry = this.#entries.find(({ slug }) => slug === this.#location);
    const stepIndex = entry?.progress.visitedIndices.at(-1);
    return stepIndex === undefined ? undefined : `${entry?.url}#${stepIndex + 1}`;
  }

  /** A browser may drop the requests of a closing page, so every change has been committed before. */
  finishSession() {
    this.#report();
    if (!this.#isReadOnly) this.#setSessionTime();
    this.#api?.LMSFinish("");
    this.#api = undefined;
  }

  /** One action writes several items. */
  #scheduleReport() {
    if (this.#isReportScheduled) return;
    this.#isReportScheduled = true;
    queueMicrotask(() => {
      this.#isReportScheduled = false;
      this.#report();
    });
  }

  /** @returns {Record<string, string>} */
  #computeValues() {
    const { questionCount, answerCount, correctCount } = computeScore(this.#assignedLessons);
    const isCompleted = this.#assignedLessons.every((progress) => progress.isCompleted);
    return {
      "cmi.suspend_data": encodeSuspendData(this.#lessons),
      "cmi.core.lesson_location": this.#location.slice(0, MAX_IDENTIFIER_CHARACTERS),
      "cmi.core.exit": "suspend",
      ...(!this.#wasCompleted && { "cmi.core.lesson_status": isCompleted ? "completed" : "incomplete" }),
      ...(answerCount > 0 && {
        "cmi.core.score.min": "0",
        "cmi.core.score.max": "100",
        "cmi.core.score.raw": String(Math.round((100 * correctCount) / questionCount)),
      }),
    };
  }

  /** Return the fields of `cmi.interactions.n` for each answered question that counts. */
  #listInteractions() {
    return this.#assignedLessons.flatMap((progress) =>
      progress.outline.flatMap(({ correct_choice: correctChoice }, index) => {
        const choice = progress.getFirstChoice(index);
        if (correctChoice === null || choice === undefined) return [];
        return {
          id: `${progress.slug}_step_${index + 1}`.slice(-MAX_IDENTIFIER_CHARACTERS),
          type: "choice",
          "correct_responses.0.pattern": CHOICE_LABELS.charAt(correctChoice),
          student_response: CHOICE_LABELS.charAt(choice),
          result: choice === correctChoice ? "correct" : "wrong",
        };
      }),
    );
  }

  /** Interactions are optional in SCORM 1.2, so an LMS may reject them. @param {ScormApi} api */
  #appendNewInteractions(api) {
    for (const interaction of this.#listInteractions()) {
      if (this.#reportedInteractionIds.has(interaction.id)) continue;
      this.#reportedInteractionIds.add(interaction.id);
      const index = Number(api.LMSGetValue("cmi.interactions._count")) || 0;
      for (const [field, value] of Object.entries(interaction))
        api.LMSSetValue(`cmi.interactions.${index}.${field}`, value);
    }
  }

  #setSessionTime() {
    this.#api?.LMSSetValue("cmi.core.session_time", formatTimespan(performance.now()));
  }

  /** Commit the values that have changed. After a failure, the next call repeats them. */
  #report() {
    const api = this.#api;
    if (!api || this.#isReadOnly) return;
    const values = this.#computeValues();
    const changes = Object.entries(values).filter(([element, value]) => this.#committedValues[element] !== value);
    if (!changes.length) return;
    this.isSaved = false;
    try {
      // `score.min` and `score.max` are optional too.
      const rejections = changes.filter(
        ([element, value]) => !isSuccess(api.LMSSetValue(element, value)) && !/\.(min|max)$/.test(element),
      );
      this.#appendNewInteractions(api);
      this.#setSessionTime();
      this.isSaved = isSuccess(api.LMSCommit("")) && !rejections.length;
    } finally {
      this.#committedValues = this.isSaved ? values : {};
      this.dispatchEvent(new Event("change"));
    }
  }
}
