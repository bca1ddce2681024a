// A figure's footer: its legend, and its data as a paginated table.

/** @import { RemoteTable, TableData } from "../ui/table.js" */
/** @import { LegendItem } from "./marks.js" */
/** @import { ColorScale } from "./scales.js" */
import { catchApiError } from "../api/errors.js";
import { buildElement, createDiv, renderChildren } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { formatNumber } from "../lib/number-format.js";
import { buildButton, buildNote } from "../ui/controls.js";
import { buildDataTable } from "../ui/table.js";
import { sampleColorRamp } from "./scales.js";
import { formatCssColor } from "./theme.js";

const MAX_CELLS_PER_PAGE = 3000;

/** @typedef {{name: string, legend?: LegendItem[], getTable: () => TableData | RemoteTable}} TabularFigure */

/** Return the labels of the low and high ends of a color ramp. @param {ColorScale} scale */
export function formatScaleEnds({ color, isClipped, isRelative, limit }) {
  if (isRelative) return ["−", "+"];
  if (Number.isNaN(limit)) return ["…", "…"]; // The data has not loaded.
  return [
    color ? formatNumber(0) : `${isClipped ? "≤" : ""}${formatNumber(-limit)}`,
    `${isClipped ? "≥" : ""}${formatNumber(limit)}`,
  ];
}

/** @param {LegendItem} item */
function buildLegendItem({ label, scale, color = "foreground", shape }) {
  if (!scale)
    return buildElement(
      "span",
      {},
      buildElement("i", { class: `swatch ${shape ?? ""}`, style: `color: ${formatCssColor(color)}` }),
      label,
    );
  const style = `background: linear-gradient(to right, ${sampleColorRamp(scale).map(formatCssColor).join(",")})`;
  const [low, high] = formatScaleEnds(scale);
  return buildElement(
    "span",
    {},
    buildElement("b", {}, label),
    low,
    buildElement("i", { class: "color-ramp", style }),
    high,
  );
}

export class FigureFooter {
  element = createDiv("figure-footer");
  /** The index of the first row on the current page, or null while the table is collapsed. @type {number | null} */
  #firstRow = null;
  /**
   * The requested page of a remote table. It is pending until it has `rows` or `errorMessage`.
   * @type {{figure: TabularFigure, firstRow: number, rows?: TableData["rows"], errorMessage?: string} | null}
   */
  #remotePage = null;

  /**
   * Hide the items of `figure.legend` that `drawnLegend` lacks. They keep their space, so the figure is not resized.
   * @param {TabularFigure} figure @param {LegendItem[] | undefined} drawnLegend
   */
  hideUnusedLegendItems({ legend = [] }, drawnLegend = legend) {
    legend.forEach((item, index) => {
      const isUsed = drawnLegend.some(({ label }) => label === item.label);
      this.element.querySelector(".legend")?.children[index].classList.toggle("unused", !isUsed);
    });
  }

  /** @param {TabularFigure} figure */
  renderFooter(figure) {
    const createPageHandler = (/** @type {number | null} */ firstRow) => () => {
      this.#firstRow = firstRow;
      this.renderFooter(figure);
    };
    const isExpanded = this.#firstRow !== null;
    if (!isExpanded) this.#remotePage = null;
    const props = {
      class: "link",
      "aria-expanded": isExpanded,
      "aria-label": _("Table: {figure}", { figure: figure.name }),
    };
    const legend = buildElement("div", { class: "legend" }, figure.legend?.map(buildLegendItem) ?? []);
    renderChildren(
      this.element,
      legend,
      buildButton(_("Table"), createPageHandler(isExpanded ? null : 0), props),
      isExpanded && this.#buildPage(figure, createPageHandler),
    );
  }

  /**
   * Return the state of one page of `table`. The first call requests it, and the response renders the footer again.
   * @param {TabularFigure} figure @param {RemoteTable} table @param {number} firstRow @param {number} stopRow
   */
  #requestRemotePage(figure, table, firstRow, stopRow) {
    if (this.#remotePage?.figure === figure && this.#remotePage.firstRow === firstRow) return this.#remotePage;
    const page = (this.#remotePage = { figure, firstRow });
    table
      .fetchRows(firstRow, stopRow)
      .then(
        (rows) => Object.assign(page, { rows }),
        (error) => Object.assign(page, { errorMessage: catchApiError(error)?.message }),
      )
      .then(() => page === this.#remotePage && this.renderFooter(figure));
    return this.#remotePage;
  }

  /** @param {TabularFigure} figure @param {(firstRow: number) => () => void} createPageHandler */
  #buildPage(figure, createPageHandler) {
    const [{ name }, table] = [figure, figure.getTable()];
    const rowCount = "rows" in table ? table.rows.length : table.rowCount;
    const pageRowCount = Math.ceil(MAX_CELLS_PER_PAGE / table.columns.length);
    const firstRow = (this.#firstRow ?? 0) < rowCount ? (this.#firstRow ?? 0) : 0;
    const stopRow = Math.min(rowCount, firstRow + pageRowCount);
    /** @type {{rows?: TableData["rows"], errorMessage?: string}} */
    const { rows, errorMessage } =
      "rows" in table
        ? { rows: table.rows.slice(firstRow, stopRow) }
        : this.#requestRemotePage(figure, table, firstRow, stopRow);
    return buildElement(
      "div",
      { class: "data-table", tabindex: 0, role: "group", "aria-label": name, "aria-busy": !rows && !errorMessage },
      firstRow > 0 && buildButton(_("Earlier rows"), createPageHandler(Math.max(0, firstRow - pageRowCount))),
      rows
        ? buildDataTable(name, { columns: table.columns, rows })
        : buildNote(errorMessage ?? _("One moment…"), errorMessage && "error"),
      stopRow < rowCount && buildButton(_("Later rows"), createPageHandler(stopRow)),
    );
  }
}
