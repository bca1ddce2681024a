// A learner's progress in one lesson: the visited steps, the first answer to each question, and each step's record.

/** @import { LessonSummary } from "../api/types.js" */
/** @import { ProgressStore } from "./lms-session.js" */
/** @import { StepRecord } from "./step-record.js" */
import { isRecord, parseJson } from "../lib/collections.js";
import { localStore } from "../lib/storage.js";
import { lmsSession } from "./lms-session.js";

/** Steps are stored by their key in `outline`. The methods take and return indices. */
export class LessonProgress {
  #store;

  /** @param {Pick<LessonSummary, "slug" | "outline">} summary @param {ProgressStore} store */
  constructor({ slug, outline }, store = lmsSession?.store ?? localStore) {
    this.slug = slug;
    this.outline = outline;
    this.#store = store;
  }

  /** Most recent last. */
  get visitedIndices() {
    return this.#readIndices("seen");
  }

  /** The visited questions with no answer. Release 0.1.0 stored only visits, so its questions count as answered. */
  get unansweredIndices() {
    return this.#readIndices("unanswered");
  }

  get isCompleted() {
    return this.visitedIndices.length === this.outline.length && !this.unansweredIndices.length;
  }

  /** The step to continue at, if any. */
  get resumeIndex() {
    return this.visitedIndices.length === this.outline.length ? this.unansweredIndices[0] : this.visitedIndices.at(-1);
  }

  /** @param {number} index */
  markVisited(index) {
    const { visitedIndices } = this;
    if (this.outline[index].correct_choice !== null && !visitedIndices.includes(index))
      this.#writeIndices("unanswered", [...this.unansweredIndices, index]);
    this.#writeIndices("seen", [...visitedIndices.filter((item) => item !== index), index]);
  }

  /** @param {number} index @param {number} choiceIndex */
  markAnswered(index, choiceIndex) {
    const firstChoice = this.getFirstChoice(index) ?? choiceIndex;
    this.#writeObject("answers", { ...this.#readObject("answers"), [this.outline[index].key]: firstChoice });
    this.#writeIndices(
      "unanswered",
      this.unansweredIndices.filter((item) => item !== index),
    );
  }

  /**
   * Return the index of the first choice that the learner checked. Earlier releases stored only the step's record.
   * @param {number} index @returns {number | undefined}
   */
  getFirstChoice(index) {
    const { key } = this.outline[index];
    const record = this.readRecords()[key];
    const choiceIndex = this.#readObject("answers")[key] ?? (record?.checked ? record.choice : undefined);
    return Number.isInteger(choiceIndex) ? choiceIndex : undefined;
  }

  /** Return the unvalidated records, by step key. @returns {Record<string, any>} */
  readRecords() {
    return this.#readObject("steps");
  }

  /** @param {Record<string, StepRecord>} records */
  writeRecords(records) {
    this.#writeObject("steps", records);
  }

  clearAnswers() {
    for (const name of ["steps", "answers"]) this.#writeObject(name, {});
  }

  clearProgress() {
    for (const name of ["seen", "unanswered"]) this.#writeIndices(name, []);
    this.clearAnswers();
  }

  /** Keys that the lesson no longer has are skipped. @param {string} name */
  #readIndices(name) {
    const keys = this.#store.readText(`${name}.${this.slug}`).match(/\d+/g) ?? [];
    return keys.map((key) => this.outline.findIndex((step) => step.key === Number(key))).filter((index) => index >= 0);
  }

  /** @param {string} name @param {number[]} indices */
  #writeIndices(name, indices) {
    this.#store.writeText(`${name}.${this.slug}`, indices.map((index) => this.outline[index].key).join());
  }

  /** @param {string} name @returns {Record<string, any>} */
  #readObject(name) {
    const value = parseJson(this.#store.readText(`${name}.${this.slug}`));
    return isRecord(value) ? value : {};
  }

  /** @param {string} name @param {object} value */
  #writeObject(name, value) {
    this.#store.writeText(`${name}.${this.slug}`, JSON.stringify(value));
  }
}

/**
 * Return the lessons that an LMS grades: the teacher's own if there are any, or else all.
 * @template {{is_custom: boolean}} T @param {T[]} course
 */
export function listAssignedLessons(course) {
  const customLessons = course.filter((summary) => summary.is_custom);
  return customLessons.length ? customLessons : course;
}

/** Count the questions of `lessons`, their answers, and the correct first answers. @param {LessonProgress[]} lessons */
export function computeScore(lessons) {
  const questions = lessons.flatMap((progress) =>
    progress.outline.flatMap(({ correct_choice: correctChoice }, index) =>
      correctChoice === null ? [] : { correctChoice, choice: progress.getFirstChoice(index) },
    ),
  );
  return {
    questionCount: questions.length,
    answerCount: questions.filter(({ choice }) => choice !== undefined).length,
    correctCount: questions.filter(({ choice, correctChoice }) => choice === correctChoice).length,
  };
}
