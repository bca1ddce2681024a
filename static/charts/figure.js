// <sg-figure> paints a Figure's marks on a canvas, and handles mouse, touch and keyboard input for their targets.

/** @import { Cursor, InteractiveMark } from "./cursor.js" */
/** @import { Drawing, Figure, Rect } from "./marks.js" */
import { createSignalSource, sleep } from "../lib/async.js";
import { buildElement, createDiv, renderChildren } from "../lib/dom.js";
import { _ } from "../lib/i18n.js";
import { REPEATABLE_PROPS } from "../ui/double-click.js";
import { hideTooltip, showTooltip } from "../ui/tooltip.js";
import { getStickyOffset, paintDrawing } from "./canvas-painter.js";
import {
  ARROW_KEY_OFFSETS,
  createCursor,
  findCursorAt,
  getCursorRect,
  listInteractiveMarks,
  moveCursor,
  snapToDisplayedCell,
} from "./cursor.js";
import { MIN_FIGURE_HEIGHT, SCROLLBAR_SIZE, drawWithScrollbars, fitDrawing, measureRequiredHeight } from "./fit.js";
import { FigureFooter } from "./footer.js";
import { DEFAULT_FONT_SIZE } from "./text-metrics.js";
import { Theme } from "./theme.js";

/** How long the mouse rests on a pooled pixel before its cell is requested. */
const HOVER_DEBOUNCE_MS = 50;
/** The theme of a figure until its first layout. Creating one forces a style recalculation. */
const initialTheme = new Theme(document.documentElement);

/** @param {Figure} figure */
export function buildFigure(figure) {
  return buildElement("sg-figure", { key: figure.name, foreign: true, class: figure.fill && "fill", figure });
}

/** Repaint every figure, for example after a CSS variable changes. */
export function repaintFigures() {
  document.dispatchEvent(new Event("themechange"));
}

/** @param {HTMLElement} element @param {number} width @param {number} height */
function setPixelSize({ style }, width, height) {
  Object.assign(style, { width: `${width}px`, height: `${height}px` });
}

/** The canvas covers only the viewport. An empty element of the drawing's full size provides the scroll range. */
export class FigureElement extends HTMLElement {
  /** @type {Set<FigureElement>} */
  static #pendingFigures = new Set();

  /** Lay out the figures phase by phase, because each DOM read after a write forces a reflow of the page. */
  static #layOutPendingFigures() {
    const layouts = new Set([...FigureElement.#pendingFigures].map((element) => element.#runLayoutPhases()));
    FigureElement.#pendingFigures.clear();
    while (layouts.size) {
      for (const layout of layouts) {
        try {
          if (layout.next().done) layouts.delete(layout);
        } catch (error) {
          reportError(error); // The other figures are still drawn.
        }
      }
    }
  }

  /** @type {Drawing} */
  drawing = { width: 0, height: 0, marks: [] };
  /** @type {Figure | undefined} */
  #figure;
  /** @type {InteractiveMark[]} */
  #interactiveMarks = [];
  /** @type {Cursor | null} */
  #cursor = null;
  #renewHoverSignal = createSignalSource();
  #scrollTargetKey = "";
  #viewportSizeKey = "";
  /** The part of the drawing that the canvas displays. @type {Rect | undefined} */
  #paintedRect;
  #theme = initialTheme;
  #viewport = createDiv("viewport");
  #scrollContent = createDiv("scroll-content");
  #canvasLayer = createDiv("canvas-layer");
  #switchLayer = createDiv("switch-layer");
  #focusRing = createDiv("focus-ring");
  #marker = createDiv("token-marker");
  #canvas = document.createElement("canvas");
  #footer = new FigureFooter();
  #requestLayout = () => {
    if (!FigureElement.#pendingFigures.size) queueMicrotask(FigureElement.#layOutPendingFigures);
    FigureElement.#pendingFigures.add(this);
  };
  #requestLayoutIfResized = () => this.#isResized() && this.#requestLayout();
  // Layout is deferred, because it would resize the observed element inside the observer's callback.
  #resizeObserver = new ResizeObserver(() => requestAnimationFrame(this.#requestLayoutIfResized));

  constructor() {
    super();
    const viewport = this.#viewport;
    this.#canvasLayer.append(this.#canvas, this.#focusRing, this.#switchLayer);
    this.#scrollContent.append(this.#canvasLayer, this.#marker);
    // The default canvas would otherwise give this figure a height, which its neighbors would be drawn for.
    setPixelSize(this.#scrollContent, 0, 0);
    viewport.append(this.#scrollContent);
    Object.assign(viewport, {
      tabIndex: 0,
      role: "application",
      ariaRoleDescription: _("picture, use the arrow keys"),
    });
    this.#canvas.ariaHidden = "true";
    this.#marker.hidden = true; // A change of `hidden` during layout would invalidate the page's `:has()` rules.
    viewport.onscroll = () => {
      const { x, y } = this.#getVisibleRect();
      // A layout that scrolls has already painted this rectangle.
      if (x !== this.#paintedRect?.x || y !== this.#paintedRect.y) this.repaintViewport();
    };
    viewport.addEventListener("keydown", (event) => event.target === viewport && this.#handleKeydown(event));
    viewport.addEventListener("wheel", () => this.#setCursor(null), { passive: true });
    viewport.onblur = () => this.#setCursor(null);
    this.#canvasLayer.addEventListener(
      "pointermove",
      (event) => event.pointerType === "mouse" && this.#handleHover(event),
    );
    this.#canvasLayer.addEventListener(
      "pointerleave",
      (event) => event.pointerType === "mouse" && this.#setCursor(null),
    );
    this.#canvas.onclick = async (event) => {
      const cursor = this.#findEventCursor(event);
      this.#setCursor(cursor?.mark.target.findDisplayedCell ? await snapToDisplayedCell(cursor) : cursor);
      this.#activateCursor();
    };
  }

  connectedCallback() {
    this.append(this.#viewport, this.#footer.element);
    this.#resizeObserver.observe(this.#viewport);
    document.addEventListener("themechange", this.#requestLayout);
  }

  disconnectedCallback() {
    this.#resizeObserver.disconnect();
    document.removeEventListener("themechange", this.#requestLayout);
    if (this.#focusRing.classList.contains("visible")) hideTooltip();
  }

  get figure() {
    return this.#figure;
  }

  set figure(figure) {
    this.#figure = figure;
    this.#requestLayout(); // Deferred until the rest of the view is in the DOM.
  }

  /**
   * Scroll the target `id` into view, and return its rectangle in client coordinates.
   * @param {string} id @param {number} row @param {number} column
   */
  locateTarget(id, row = 0, column = 0) {
    if (this.#isResized()) this.updateLayout();
    const mark = this.#interactiveMarks.find(({ target }) => target.id === id);
    if (!mark) return null;
    const cursor = createCursor(mark, row, column);
    this.#scrollToRect({ ...mark, ...getCursorRect(cursor) });
    this.#positionElement(this.#focusRing, cursor);
    this.#focusRing.scrollIntoView({ block: "nearest", inline: "nearest" });
    return this.#focusRing.getBoundingClientRect();
  }

  #getViewportSizeKey() {
    return `${this.#viewport.offsetWidth} ${this.#viewport.offsetHeight}`;
  }

  #isResized() {
    return this.#viewportSizeKey !== this.#getViewportSizeKey();
  }

  /** @returns {Rect} */
  #getVisibleRect() {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.#viewport;
    const { scale } = this.#theme;
    return { x: scrollLeft / scale, y: scrollTop / scale, width: clientWidth / scale, height: clientHeight / scale };
  }

  /**
   * Set `--required-height` to the height of the most compact drawing at the current width. Return the fraction of
   * the nominal scale that this width permits.
   */
  reserveRequiredHeight() {
    const { offsetWidth, style } = this.#viewport;
    if (!this.#figure || !offsetWidth) return 1;
    const theme = new Theme(this);
    const { height, scale } = measureRequiredHeight(this.#figure, offsetWidth - 1, theme.scale);
    style.setProperty("--required-height", `${height + 2}px`);
    if (!this.#figure.fill) this.updateLayout();
    return scale / theme.scale;
  }

  /** Draw `figure` within the viewport, and reduce the theme's scale if that is necessary. @param {Figure} figure */
  #drawFitted(figure) {
    const { offsetWidth, offsetHeight } = this.#viewport;
    const size = { width: offsetWidth - 1, height: figure.fill ? offsetHeight - 1 : undefined };
    const { drawing, scale } = fitDrawing(figure, size, this.#theme.scale, this.#theme.height);
    this.#theme.scale = scale;
    return { drawing, scrollsX: false, scrollsY: false };
  }

  /** Draw `figure` at the theme's scale. @param {Figure} figure */
  #drawScrollable(figure) {
    const viewport = this.#viewport;
    const { scale, canShrink } = this.#theme;
    const width = (viewport.offsetWidth - 1) / scale;
    if (figure.fill && this.#theme.canGrow) {
      const requiredHeight = figure.drawFigure({ width, height: MIN_FIGURE_HEIGHT, mustFit: false }).height;
      viewport.style.setProperty("--required-height", `${Math.ceil((requiredHeight + SCROLLBAR_SIZE) * scale)}px`);
    }
    const height = figure.fill ? (viewport.offsetHeight - 1) / scale : this.#theme.height;
    return drawWithScrollbars(figure, { width, height, mustFit: false, canShrink });
  }

  /** Paint the visible part of the current drawing. */
  repaintViewport() {
    const visibleRect = this.#getVisibleRect();
    this.#paintCanvas(visibleRect);
    this.#positionOverlays(visibleRect);
  }

  /** Draw and paint the figure synchronously. */
  updateLayout() {
    Array.from(this.#runLayoutPhases());
  }

  /** Draw and paint the figure. It yields between the phases that write to the DOM and those that read from it. */
  *#runLayoutPhases() {
    const figure = this.#figure;
    const viewport = this.#viewport;
    if (!figure) return;
    viewport.ariaLabel = figure.name;
    viewport.style.minHeight = ""; // The available height must not depend on the previous drawing.
    this.#footer.renderFooter(figure);
    yield;
    if (!viewport.offsetWidth) return;
    this.#theme = new Theme(this);
    const { drawing, scrollsX, scrollsY } = this.#theme.mustFit
      ? this.#drawFitted(figure)
      : this.#drawScrollable(figure);
    const { scale } = this.#theme;
    yield;
    this.drawing = drawing;
    this.#interactiveMarks = listInteractiveMarks(drawing);
    this.#footer.hideUnusedLegendItems(figure, drawing.legend);
    // Explicit overflow prevents the browser from keeping scrollbars that only the previous drawing needed.
    viewport.style.overflow = `${scrollsX ? "scroll" : "hidden"} ${scrollsY ? "scroll" : "hidden"}`;
    if (this.#theme.canShrink && !scrollsX && !scrollsY)
      viewport.style.minHeight = `${Math.ceil(drawing.height * scale) + 1}px`;
    setPixelSize(this.#scrollContent, drawing.width * scale, drawing.height * scale);
    this.#positionMarker();
    yield;
    const isResized = this.#isResized();
    this.#viewportSizeKey = this.#getViewportSizeKey();
    // A target selected in this figure is already visible, and scrolling would move it away from the pointer.
    const hasNewScrollTarget =
      drawing.scrollTarget?.key !== this.#scrollTargetKey && document.activeElement !== viewport;
    if (drawing.scrollTarget && (isResized || hasNewScrollTarget)) this.#scrollToRect(drawing.scrollTarget);
    this.#scrollTargetKey = drawing.scrollTarget?.key ?? "";
    const previousCursor = this.#cursor;
    const mark =
      previousCursor && this.#interactiveMarks.find(({ target }) => target.id === previousCursor.mark.target.id);
    this.#cursor = previousCursor && mark ? createCursor(mark, previousCursor.row, previousCursor.column) : null;
    const visibleRect = this.#getVisibleRect();
    yield;
    this.#paintCanvas(visibleRect);
    yield;
    this.#positionOverlays(visibleRect);
    yield;
    if (this.#focusRing.classList.contains("visible")) this.#setCursor(this.#cursor);
  }

  #positionMarker() {
    const { marker } = this.drawing;
    this.#marker.toggleAttribute("hidden", !marker);
    if (!marker) return;
    const formatPixels = (/** @type {number} */ units) => `${units * this.#theme.scale}px`;
    this.#marker.textContent = marker.text;
    Object.assign(this.#marker.style, {
      translate: `${formatPixels(marker.x)} ${formatPixels(marker.y)}`,
      maxWidth: formatPixels(marker.width),
      fontSize: formatPixels(DEFAULT_FONT_SIZE),
    });
  }

  /**
   * Center `rect` in the viewport, unless it is already near the center.
   * @param {Rect & {stickyX?: number, stickyY?: string}} rect
   */
  #scrollToRect(rect) {
    const visibleRect = this.#getVisibleRect();
    const computeScrollOffset = (
      /** @type {"x" | "y"} */ axis,
      /** @type {"width" | "height"} */ size,
      /** @type {boolean} */ isSticky,
    ) => {
      const offset = rect[axis] + rect[size] / 2 - visibleRect[size] / 2;
      return (
        (isSticky || Math.abs(offset - visibleRect[axis]) < visibleRect[size] / 6 ? visibleRect[axis] : offset) *
        this.#theme.scale
      );
    };
    this.#viewport.scrollTo(
      computeScrollOffset("x", "width", rect.stickyX === 0),
      computeScrollOffset("y", "height", Boolean(rect.stickyY)),
    );
  }

  /** @param {Rect} visibleRect */
  #paintCanvas(visibleRect) {
    const { scale } = this.#theme;
    const width = Math.floor(Math.min(visibleRect.width, this.drawing.width) * scale);
    const height = Math.floor(Math.min(visibleRect.height, this.drawing.height) * scale);
    const context2d = this.#canvas.getContext("2d");
    if (!context2d || width < 1 || height < 1) return;
    const pixelSize = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (this.#canvas.width === pixelSize.width && this.#canvas.height === pixelSize.height) context2d.reset();
    else Object.assign(this.#canvas, pixelSize);
    paintDrawing(context2d, this.drawing, { ...visibleRect, width: width / scale }, this.#theme);
    setPixelSize(this.#canvasLayer, width, height);
    this.#paintedRect = visibleRect;
  }

  /** Position the switch buttons and the focus ring. @param {Rect} visibleRect */
  #positionOverlays(visibleRect) {
    const switches = this.#interactiveMarks.filter(({ target }) => target.checked !== undefined);
    renderChildren(
      this.#switchLayer,
      switches.map((mark) => this.#buildSwitchButton(mark)),
    );
    switches.forEach((mark, index) =>
      this.#positionElement(this.#switchLayer.children[index], createCursor(mark, 0, 0), visibleRect),
    );
    if (this.#cursor) this.#positionElement(this.#focusRing, this.#cursor, visibleRect);
  }

  /** @param {InteractiveMark} mark */
  #buildSwitchButton({ target }) {
    return buildElement("button", {
      type: "button",
      ...REPEATABLE_PROPS,
      role: "switch",
      "aria-checked": target.checked,
      "aria-label": target.getTooltip(0, 0),
      onclick: () => target.onActivate?.(0, 0),
      onfocus: (/** @type {any} */ event) => event.target.matches(":focus-visible") && this.locateTarget(target.id),
    });
  }

  /** Position `element` over the cell of `cursor`. @param {Element} element @param {Cursor} cursor */
  #positionElement(element, cursor, visibleRect = this.#getVisibleRect()) {
    const { dx, dy } = getStickyOffset(cursor.mark, this.drawing, visibleRect);
    const { x, y, width, height } = getCursorRect(cursor);
    const formatPixels = (/** @type {number} */ units) => `${units * this.#theme.scale}px`;
    const inset = `left: ${formatPixels(x + dx - visibleRect.x)}; top: ${formatPixels(y + dy - visibleRect.y)}`;
    element.setAttribute("style", `${inset}; width: ${formatPixels(width)}; height: ${formatPixels(height)}`);
  }

  /** @param {MouseEvent} event */
  #findEventCursor({ clientX, clientY }) {
    const visibleRect = this.#getVisibleRect();
    const { left, top } = this.#canvasLayer.getBoundingClientRect();
    const { scale } = this.#theme;
    // A click's coordinates are rounded down and a pointermove's are not, which could put them in different cells.
    return findCursorAt(
      this.drawing,
      visibleRect,
      visibleRect.x + (Math.floor(clientX) - left) / scale,
      visibleRect.y + (Math.floor(clientY) - top) / scale,
    );
  }

  /** @param {PointerEvent} event */
  async #handleHover(event) {
    const cursor = this.#findEventCursor(event);
    if (!cursor?.mark.target.findDisplayedCell) return this.#setCursor(cursor);
    this.#setCursor(null);
    this.#canvas.style.cursor = "pointer";
    const signal = this.#renewHoverSignal();
    await sleep(HOVER_DEBOUNCE_MS);
    const snappedCursor = signal.aborted ? null : await snapToDisplayedCell(cursor);
    if (!signal.aborted && this.isConnected) this.#setCursor(snappedCursor);
  }

  /** @param {Cursor | null} cursor */
  #setCursor(cursor) {
    this.#renewHoverSignal();
    this.#focusRing.classList.toggle("visible", cursor !== null);
    this.#canvas.style.cursor = cursor?.mark.target.onActivate ? "pointer" : "";
    if (!cursor) return hideTooltip();
    this.#cursor = cursor;
    this.#positionElement(this.#focusRing, cursor);
    showTooltip(cursor.mark.target.getTooltip(cursor.row, cursor.column), this.#focusRing.getBoundingClientRect());
  }

  #activateCursor() {
    const cursor = this.#cursor;
    if (cursor && this.#focusRing.classList.contains("visible"))
      cursor.mark.target.onActivate?.(cursor.row, cursor.column);
  }

  /** @param {KeyboardEvent} event */
  #handleKeydown(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || !this.#interactiveMarks.length) return;
    if (event.key === "Enter" || event.key === " ") this.#activateCursor();
    else if (event.key in ARROW_KEY_OFFSETS) {
      const next = this.#cursor
        ? moveCursor(this.#interactiveMarks, this.#cursor, ARROW_KEY_OFFSETS[event.key])
        : createCursor(this.#interactiveMarks[0], 0, 0);
      this.locateTarget(next.mark.target.id, next.row, next.column);
      this.#setCursor(next);
    } else return;
    event.preventDefault();
  }
}

customElements.define("sg-figure", FigureElement);
