// A rendered view as a slide, and a slide as a PNG.

/** @import { Drawing } from "../charts/marks.js" */
/** @import { SlideHeading } from "./slide.js" */
import { paintDrawing } from "../charts/canvas-painter.js";
import { Theme } from "../charts/theme.js";
import { extractParts } from "./content.js";
import { getProvenance } from "./provenance.js";
import { listSettings } from "./settings.js";
import { drawSlide } from "./slide.js";

/** Canvas size limits that all major browsers support. */
const [MAX_PIXEL_COUNT, MAX_SIDE_LENGTH] = [16e6, 16e3];

/** @param {any} context2d @param {Drawing} drawing */
export function paintFullDrawing(context2d, drawing) {
  paintDrawing(
    context2d,
    drawing,
    { x: 0, y: 0, width: drawing.width, height: drawing.height },
    new Theme(document.documentElement),
  );
  return context2d;
}

/** @param {Drawing} drawing @param {number} maxPixelRatio @returns {Promise<Blob>} */
export function renderPng(drawing, maxPixelRatio) {
  const { width, height } = drawing;
  const pixelRatio = Math.min(
    maxPixelRatio,
    Math.sqrt(MAX_PIXEL_COUNT / (width * height)),
    MAX_SIDE_LENGTH / Math.max(width, height),
  );
  const canvas = new OffscreenCanvas(Math.floor(width * pixelRatio), Math.floor(height * pixelRatio));
  paintFullDrawing(canvas.getContext("2d"), drawing);
  return canvas.convertToBlob();
}

/** @param {Element} view @returns {SlideHeading} */
function extractHeading(view) {
  return {
    title: view.querySelector(":scope > header > h2")?.textContent ?? "",
    caption: readCaption(view),
    settings: listSettings(view).join(" · "),
    provenance: ["Streamglass", getProvenance(view)].filter(Boolean).join(" · "),
  };
}

/** Return the caption of `view` without its `.screen-only` parts. @param {Element} view */
function readCaption(view) {
  return [...(view.querySelector(":scope > .view-body > .caption")?.childNodes ?? [])]
    .filter((node) => !(node instanceof Element && node.matches(".screen-only")))
    .map((node) => node.textContent)
    .join("")
    .trim();
}

/** @param {Element} view */
export function drawViewSlide(view) {
  const heading = extractHeading(view);
  const parts = [...view.querySelectorAll(":scope > .view-body")].flatMap(extractParts);
  return { heading, parts, drawing: drawSlide(heading, parts) };
}
