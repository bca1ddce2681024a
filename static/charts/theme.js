// Resolves the theme's CSS variables for canvas painting.

/** @import { Color } from "./scales.js" */

const colorParser = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** The colors and scale factors that apply to an element. */
export class Theme {
  /** @type {Map<string, number[]>} */
  #rgbCache = new Map();
  /** @type {Map<string, string>} */
  #colorCache = new Map();
  #style;

  /** @param {Element} element */
  constructor(element) {
    this.#style = getComputedStyle(element);
    /** CSS pixels per figure unit. */
    this.scale = Number(this.#style.getPropertyValue("--figure-scale")) || 1;
    /** The multiplier of line widths. */
    this.lineWeight = Number(this.#style.getPropertyValue("--line-weight")) || 1;
    /** The available height of a figure that does not fill its view. */
    this.height = Number(this.#style.getPropertyValue("--figure-height"));
    /** Whether figures must fit without scrolling. */
    this.mustFit = Number(this.#style.getPropertyValue("--must-fit")) === 1;
    /** Whether the page scrolls as one column, so that a figure can take the height that it requires. */
    this.canGrow = Number(this.#style.getPropertyValue("--can-grow")) === 1;
    /** Whether a figure that fills its view releases the height that its drawing does not use. */
    this.canShrink = Number(this.#style.getPropertyValue("--can-shrink")) === 1;
  }

  /** Return [red, green, blue], each from 0 to 255. @param {Color} color @returns {number[]} */
  resolveRgb(color) {
    if (typeof color !== "string") {
      const rgb = this.resolveRgb(color[0]);
      return this.resolveRgb("surface").map((surface, channel) =>
        Math.round(surface + (rgb[channel] - surface) * color[1]),
      );
    }
    let rgb = this.#rgbCache.get(color);
    if (!rgb) {
      colorParser.fillStyle = this.#style.getPropertyValue(`--${color}`); // The getter normalizes it to #rrggbb.
      rgb = [1, 3, 5].map((index) => parseInt(String(colorParser.fillStyle).slice(index, index + 2), 16));
      this.#rgbCache.set(color, rgb);
    }
    return rgb;
  }

  /** @param {Color} color */
  resolveColor(color) {
    let cssColor = typeof color === "string" && this.#colorCache.get(color);
    if (cssColor) return cssColor;
    cssColor = `rgb(${this.resolveRgb(color).join()})`;
    if (typeof color === "string") this.#colorCache.set(color, cssColor);
    return cssColor;
  }
}

/** Return `color` as a CSS expression, for use in a style attribute. @param {Color} color */
export function formatCssColor(color) {
  if (typeof color === "string") return `var(--${color})`;
  return `color-mix(in srgb, var(--${color[0]}) ${(color[1] * 100).toFixed(1)}%, var(--surface))`;
}
