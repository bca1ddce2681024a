// The training view and its recordings default to the page's language. A shared link may need another one.

/** @import { LessonStep } from "../../api/types.js" */

/** Return `step` with `language` as the default of its sample text. @param {LessonStep} step @param {string} language */
export function setSampleLanguage(step, language) {
  const { scene } = step;
  if (!scene?.show.includes("training")) return step;
  const figures = Object.entries(scene.figures).map(([name, query]) => [
    name,
    query.ask === "recording" ? { ...query, fields: { language, ...query.fields } } : query,
  ]);
  const select = { sample: language, ...scene.select };
  return { ...step, scene: { ...scene, select, figures: Object.fromEntries(figures) } };
}
