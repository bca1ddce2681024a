// <sg-plot> renders a wide Matrix as a zoomable Plotly heatmap. Plotly is loaded on first use.

/** @import { Matrix } from "./matrix.js" */
import { connection } from "../api/connection.js";
import { sleep } from "../lib/async.js";
import { clampNumber, createRange } from "../lib/collections.js";
import { buildElement, createDiv } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { hideTooltip, showTooltip } from "../ui/tooltip.js";
import { ARROW_KEY_OFFSETS } from "./cursor.js";
import { FigureFooter } from "./footer.js";
import { describeMatrix } from "./matrix.js";
import { sampleColorRamp } from "./scales.js";
import { FONT_FAMILY, measureMaxWidth } from "./text-metrics.js";
import { Theme } from "./theme.js";

const LABEL_SIZE = 11;

/** @type {Promise<any> | undefined} */
let plotlyPromise;

async function loadPlotly() {
  for (;;) {
    const script = Object.assign(document.createElement("script"), { src: import.meta.resolve("../plotly.min.js") });
    const isLoaded = await new Promise((resolve) => {
      script.onload = () => resolve(true);
      script.onerror = () => resolve(false);
      document.head.append(script);
    });
    if (isLoaded) return Reflect.get(window, "Plotly");
    script.remove();
    await connection.waitUntilOnline();
    await sleep(1000);
  }
}

/** @param {Matrix} matrix */
export function buildZoomableHeatmap(matrix) {
  return buildElement("sg-plot", { key: matrix.name, foreign: true, class: "fill", matrix });
}

/** Plotly parses labels as HTML. @param {string} text */
function escapeHtml(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/**
 * Return the `data`, `layout` and `config` arguments of `Plotly.react`.
 * @param {Matrix} matrix @param {Theme} theme @param {HTMLElement} container
 */
function createPlotlyArguments({ values, scale, rows = [], columnAxis = _("dimension"), selected }, theme, container) {
  const colorStops = sampleColorRamp(scale).map((color, index, colors) => [
    index / (colors.length - 1),
    theme.resolveColor(color),
  ]);
  const limit = scale.limit || 1;
  const trace = { type: "heatmap", z: values, zmin: scale.color ? 0 : -limit, zmax: limit, colorscale: colorStops };
  const fontSize = LABEL_SIZE * theme.scale;
  const bottom = 3 * fontSize;
  const labelStride = Math.ceil((rows.length * fontSize * 1.1) / Math.max(fontSize, container.clientHeight - bottom));
  const labeledRows = createRange(rows.length).filter((row) => (rows.length - 1 - row) % labelStride === 0);
  const row = selected?.row ?? -1;
  const rowShape = { type: "rect", xref: "paper", x0: 0, x1: 1, y0: row - 0.5, y1: row + 0.5 };
  const axis = { showgrid: false, zeroline: false, ticks: "" };
  const layout = {
    width: Math.max(10, container.clientWidth),
    height: Math.max(10, container.clientHeight),
    margin: { l: measureMaxWidth(rows, container.clientWidth / 2, fontSize) + 8, r: 8, t: 2, b: bottom, pad: 2 },
    font: { family: FONT_FAMILY, size: fontSize, color: theme.resolveColor("muted") },
    paper_bgcolor: theme.resolveColor("surface"),
    plot_bgcolor: theme.resolveColor("surface"),
    xaxis: {
      ...axis,
      title: {
        text: _("{across} (drag to zoom, double-click to go back)", { across: columnAxis }),
        standoff: 2,
        font: { size: fontSize },
      },
    },
    yaxis: {
      ...axis,
      autorange: "reversed",
      tickvals: labeledRows,
      ticktext: labeledRows.map((index) => escapeHtml(rows[index])),
    },
    shapes: row < 0 ? [] : [{ ...rowShape, line: { color: theme.resolveColor("foreground"), width: 1 } }],
    uirevision: `${values.length} ${values[0].length}`,
  };
  return [[{ ...trace, showscale: false, hoverinfo: "none" }], layout, { displayModeBar: false, showTips: false }];
}

class PlotElement extends HTMLElement {
  /** @type {Matrix | undefined} */
  #matrix;
  #viewport = createDiv("viewport");
  /** Plotly adds methods such as `on` to this element. @type {any} */
  #chart = createDiv("chart");
  #focusRing = createDiv("focus-ring");
  #footer = new FigureFooter();
  #cell = { row: 0, column: 0 };
  #requestRender = () => this.#renderChart();
  #resizeObserver = new ResizeObserver(() => requestAnimationFrame(this.#requestRender));

  connectedCallback() {
    Object.assign(this.#viewport, {
      tabIndex: 0,
      role: "application",
      ariaRoleDescription: _("picture, use the arrow keys"),
    });
    this.#viewport.onkeydown = (event) => this.#handleKeydown(event);
    this.#viewport.onblur = this.#viewport.onmouseleave = () => this.#clearCursor();
    this.#chart.textContent ||= _("Loading the chart…");
    this.#viewport.append(this.#chart, this.#focusRing);
    this.append(this.#viewport, this.#footer.element);
    this.#resizeObserver.observe(this.#viewport);
    document.addEventListener("themechange", this.#requestRender);
  }

  disconnectedCallback() {
    this.#resizeObserver.disconnect();
    document.removeEventListener("themechange", this.#requestRender);
    if (this.#chart.on) Reflect.get(window, "Plotly").purge(this.#chart);
    this.#clearCursor();
  }

  get matrix() {
    return this.#matrix;
  }

  set matrix(matrix) {
    this.#matrix = matrix;
    if (matrix) this.#footer.renderFooter(describeMatrix(matrix));
    this.#renderChart();
  }

  async #renderChart() {
    this.ariaBusy = String(!this.#chart.on);
    const Plotly = await (plotlyPromise ??= loadPlotly());
    this.ariaBusy = "false";
    if (!this.#matrix || !this.#viewport.clientWidth) return;
    this.#viewport.ariaLabel = this.#matrix.name;
    const isFirstRender = !this.#chart.on;
    if (isFirstRender) this.#chart.textContent = "";
    Plotly.react(this.#chart, ...createPlotlyArguments(this.#matrix, new Theme(this), this.#viewport));
    if (!isFirstRender) return;
    this.#chart.on("plotly_hover", (/** @type {any} */ { points: [{ x, y }] }) => this.#setCursor(y, x));
    this.#chart.on("plotly_click", (/** @type {any} */ { points: [{ x, y }] }) => {
      this.#setCursor(y, x);
      this.#matrix?.onActivate?.(y, x);
    });
  }

  /** @param {number} row @param {number} column */
  #setCursor(row, column) {
    if (!this.#matrix || !this.#chart.layout) return;
    const { values } = this.#matrix;
    this.#cell = { row: clampNumber(row, 0, values.length - 1), column: clampNumber(column, 0, values[0].length - 1) };
    const { width, height, margin, xaxis, yaxis } = this.#chart.layout;
    const computeFraction = (/** @type {number} */ index, /** @type {number[]} */ [from, to]) =>
      clampNumber((index - from) / (to - from), 0, 1);
    const x = margin.l + computeFraction(this.#cell.column, xaxis.range) * (width - margin.l - margin.r);
    const y = height - margin.b - computeFraction(this.#cell.row, yaxis.range) * (height - margin.t - margin.b);
    this.#focusRing.style.cssText = `left: ${x - 5}px; top: ${y - 5}px; width: 10px; height: 10px`;
    this.#focusRing.classList.add("visible");
    showTooltip(
      describeMatrix(this.#matrix).getTooltip(this.#cell.row, this.#cell.column),
      this.#focusRing.getBoundingClientRect(),
    );
  }

  #clearCursor() {
    if (this.#focusRing.classList.contains("visible")) hideTooltip();
    this.#focusRing.classList.remove("visible");
  }

  /** @param {KeyboardEvent} event */
  #handleKeydown(event) {
    const { row, column } = this.#cell;
    const [dx, dy] = ARROW_KEY_OFFSETS[event.key] ?? [];
    if (event.key === "Enter") this.#matrix?.onActivate?.(row, column);
    else if (dx !== undefined && !event.altKey) this.#setCursor(row + dy, column + dx * (event.shiftKey ? 50 : 1));
    else return;
    event.preventDefault();
  }
}

customElements.define("sg-plot", PlotElement);
