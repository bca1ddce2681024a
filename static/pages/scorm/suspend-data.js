// Lesson progress as SCORM's `cmi.suspend_data`, such as `1;belt:0,1,8.2;mask:0`: the format's version, then each
// started lesson's visited step keys, most recent last, with any first choice. Numbers are in base 36.
// app/site/scorm.py checks that the longest value fits.

/** @import { LessonProgress } from "../../state/lesson-progress.js" */

const FORMAT_VERSION = "1";
const RADIX = 36;

/** @param {LessonProgress} progress */
function encodeLesson(progress) {
  const steps = progress.visitedIndices.map((index) =>
    [progress.outline[index].key, progress.getFirstChoice(index)]
      .flatMap((number) => number?.toString(RADIX) ?? [])
      .join("."),
  );
  return steps.length ? `${progress.slug}:${steps.join()}` : [];
}

/** @param {LessonProgress[]} lessons */
export function encodeSuspendData(lessons) {
  return [FORMAT_VERSION, ...lessons.flatMap(encodeLesson)].join(";");
}

/**
 * Add the progress in `suspendData` to `lessons`. A lesson or a step that the package no longer has is skipped.
 * @param {string} suspendData @param {LessonProgress[]} lessons
 */
export function restoreSuspendData(suspendData, lessons) {
  for (const [, slug, steps] of suspendData.matchAll(/;([^:;]+):([^;]+)/g)) {
    const progress = lessons.find((lesson) => lesson.slug === slug);
    for (const step of steps.split(",")) {
      const [key, choiceIndex] = step.split(".").map((digits) => Number.parseInt(digits, RADIX));
      const index = progress?.outline.findIndex((entry) => entry.key === key) ?? -1;
      if (index < 0) continue;
      progress?.markVisited(index);
      if (choiceIndex >= 0) progress?.markAnswered(index, choiceIndex);
    }
  }
}
