// Reads and writes the stored records of one lesson's steps.

/** @import { LessonStep } from "../../api/types.js" */
/** @import { LessonProgress } from "../../state/lesson-progress.js" */
/** @import { StepRecord } from "../../state/step-record.js" */
import { DRAFT_SLUG } from "../../state/lessons.js";
import { lmsSession } from "../../state/lms-session.js";
import { isValidStepRecord } from "../../state/step-record.js";

/** Return the 32-bit FNV-1a hash of `text`. @param {string} text */
export function hashText(text) {
  let hash = 0x811c9dc5;
  for (const character of text) hash = Math.imul(hash ^ (character.codePointAt(0) ?? 0), 0x01000193);
  return hash >>> 0;
}

/** Hash what a record of `step` depends on. @param {LessonStep} step */
function hashStep({ title, choices, scene }) {
  return hashText(JSON.stringify([title, choices, scene?.run, scene?.select, scene?.tries]));
}

export class StepStore {
  #progress;
  #steps;
  /** A draft's steps can be moved or replaced, so they are keyed by content. */
  #keys;

  /** @param {LessonProgress} progress @param {LessonStep[]} steps */
  constructor(progress, steps) {
    this.#progress = progress;
    this.#steps = steps;
    this.#keys = progress.slug === DRAFT_SLUG ? steps.map(hashStep) : progress.outline.map(({ key }) => key);
  }

  get hasRecords() {
    const records = this.#progress.readRecords();
    return this.#keys.some((key) => key in records);
  }

  /** @param {number} index @returns {StepRecord} */
  readRecord(index) {
    const step = this.#steps[index];
    const record = this.#progress.readRecords()[this.#keys[index]];
    if (isValidStepRecord(record, step)) return record;
    // Between sessions, an LMS stores the answer without the record.
    const choice = lmsSession && this.#progress.getFirstChoice(index);
    if (choice === undefined || !(choice in step.choices)) return {};
    return { choice, checked: true, tries: Object.keys(step.scene?.tries ?? {}).slice(0, 1) };
  }

  /** An empty `record` removes the stored one. @param {number} index @param {StepRecord} record */
  writeRecord(index, record) {
    /** @type {Record<string, StepRecord>} */
    const records = { ...this.#progress.readRecords(), [this.#keys[index]]: record };
    if (JSON.stringify(record) === "{}") delete records[this.#keys[index]];
    this.#progress.writeRecords(records);
  }
}
