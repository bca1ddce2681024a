// The Export dialog: a preview of a view as a slide, and downloads as PNG, SVG and CSV.

/** @import { Child } from "../lib/dom.js" */
import { catchApiError } from "../api/errors.js";
import { buildElement } from "../lib/dom.js";
import { createTemporaryUrl, downloadFile } from "../lib/download.js";
import { _ } from "../lib/i18n.js";
import { buildButton, buildNote } from "../ui/controls.js";
import { openDialog } from "../ui/dialog.js";
import { flattenParts } from "./content.js";
import { formatCsv } from "./csv.js";
import { SvgContext } from "./svg-context.js";
import { drawViewSlide, paintFullDrawing, renderPng } from "./view-picture.js";

/** Pixels per figure unit. A full-width slide is wider than 1920 pixels. */
const PIXEL_RATIO = 2.25;

/** @param {Element} view */
export async function openExportDialog(view) {
  if (!view.hasChildNodes()) return; // The view was closed while this module was loading.
  const { heading, parts, drawing } = drawViewSlide(view);
  const setContent = openDialog(_("Export"));
  const png = await renderPng(drawing, PIXEL_RATIO);
  const fileStem =
    heading.title
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join("-")
      .slice(0, 60) ?? "view";
  const formats = [
    { extension: "png", label: _("Picture (PNG)"), createContent: () => png },
    {
      extension: "svg",
      label: _("Drawing (SVG)"),
      createContent: () => String(paintFullDrawing(new SvgContext(drawing, PIXEL_RATIO, heading.title), drawing)),
    },
    { extension: "csv", label: _("Numbers (CSV)"), createContent: () => formatCsv(flattenParts(parts)) },
  ];
  let isSaving = false;
  const preview = buildElement("img", { class: "export-preview", src: createTemporaryUrl(png), alt: heading.title });

  /** @param {(typeof formats)[number]} format */
  async function saveFile({ extension, createContent }) {
    if (isSaving) return;
    isSaving = true;
    renderContent(buildElement("p", { class: "note", "aria-busy": true }, _("One moment…")));
    let errorNote = null;
    try {
      const blob = new Blob([await createContent()], { type: "application/octet-stream" });
      downloadFile(`streamglass-${fileStem}.${extension}`, blob);
    } catch (error) {
      errorNote = buildNote(catchApiError(error)?.message, "error");
    }
    isSaving = false;
    renderContent(errorNote);
  }

  /** @param {Child} status */
  function renderContent(status) {
    const buttons = formats.map((format) => buildButton(format.label, () => saveFile(format)));
    setContent(preview, buildElement("div", { class: "row" }, buildNote(_("Save as")), buttons, status));
  }
  renderContent(null);
}
