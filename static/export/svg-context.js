// Implements the subset of CanvasRenderingContext2D that `paintDrawing` uses, so SVG and PNG exports share one painter.

/** @import { Size } from "../charts/marks.js" */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
/** @type {Record<string, string>} */
const TEXT_ANCHORS = { left: "start", center: "middle", right: "end" };
/** The offset from a line's center to its baseline, in ems. Presentation software ignores `dominant-baseline`. */
const BASELINE_OFFSET = 0.34;
const INVALID_XML_PATTERN = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

/** @typedef {Record<string, string | number | undefined>} Attributes */

/** @param {string} tag @param {Attributes} attributes @param {string} content */
function createSvgElement(tag, attributes, content = "") {
  const node = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined)
      node.setAttribute(name, String(typeof value === "number" ? roundCoordinate(value) : value));
  }
  node.textContent = content.replace(INVALID_XML_PATTERN, "\ufffd");
  return node;
}

/** @param {number} value */
function roundCoordinate(value) {
  return Math.round(value * 100) / 100;
}

export class SvgContext {
  globalAlpha = 1;
  imageSmoothingEnabled = true;
  fillStyle = "";
  strokeStyle = "";
  lineWidth = 1;
  font = "";
  textAlign = "left";
  #root;
  /** @type {Attributes | undefined} */
  #rectangle;
  #path = "";
  #dashes = "";
  #origin = { x: 0, y: 0, degrees: 0, scale: 1 };

  /** `pixelRatio` is pixels per figure unit. @param {Size} size @param {number} pixelRatio @param {string} title */
  constructor({ width, height }, pixelRatio, title) {
    this.canvas = { width: width * pixelRatio, height: height * pixelRatio };
    this.#root = createSvgElement("svg", {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "stroke-linecap": "round",
    });
    this.#root.setAttributeNS("http://www.w3.org/XML/1998/namespace", "xml:space", "preserve");
    this.#root.append(createSvgElement("title", {}, title));
  }

  toString() {
    return new XMLSerializer().serializeToString(this.#root);
  }

  /** Resets only the origin: `viewBox` provides the scale, and an export is never scrolled. */
  setTransform() {
    this.#origin = { x: 0, y: 0, degrees: 0, scale: 1 };
  }

  /** @param {number} x @param {number} y */
  translate(x, y) {
    Object.assign(this.#origin, { x, y });
  }

  /** @param {number} radians */
  rotate(radians) {
    this.#origin.degrees = (radians * 180) / Math.PI;
  }

  /** Only text is scaled, and uniformly. @param {number} factor */
  scale(factor) {
    this.#origin.scale = factor;
  }

  beginPath() {
    this.#path = "";
    this.#rectangle = undefined;
  }

  /** @param {number[]} geometry */
  roundRect(...[x, y, width, height, radius]) {
    const [absoluteWidth, absoluteHeight] = [Math.abs(width), Math.abs(height)];
    const rx = Math.min(radius, absoluteWidth / 2, absoluteHeight / 2) || undefined;
    this.#rectangle = {
      x: Math.min(x, x + width),
      y: Math.min(y, y + height),
      width: absoluteWidth,
      height: absoluteHeight,
      rx,
    };
  }

  /** @param {string} command */
  #createPathCommand =
    (command) =>
    (/** @type {number[]} */ ...points) =>
      (this.#path += command + points.map(roundCoordinate).join(" "));
  moveTo = this.#createPathCommand("M");
  lineTo = this.#createPathCommand("L");
  bezierCurveTo = this.#createPathCommand("C");

  /** @param {number[]} dashes */
  setLineDash(dashes) {
    this.#dashes = dashes.join(" ");
  }

  fill() {
    this.#appendShape({ fill: this.fillStyle });
  }

  stroke() {
    this.#appendShape({
      fill: "none",
      stroke: this.strokeStyle,
      "stroke-width": this.lineWidth,
      "stroke-dasharray": this.#dashes || undefined,
    });
  }

  /** @param {number[]} geometry */
  fillRect(...[x, y, width, height]) {
    this.#appendElement("rect", { x, y, width, height, fill: this.fillStyle });
  }

  /** @param {string} text */
  fillText(text) {
    const [, weight, fontSize, family] = this.font.match(/^(\d+) ([\d.]+)px (.*)$/s) ?? [];
    const { x, y, degrees, scale } = this.#origin;
    const size = Number(fontSize) * scale;
    const transform = degrees ? `rotate(${[degrees, x, y].map(roundCoordinate).join(" ")})` : undefined;
    const style = {
      "font-family": family,
      "font-size": size,
      "font-weight": Number(weight) > 400 ? "bold" : undefined,
    };
    this.#appendElement(
      "text",
      {
        x,
        y: y + BASELINE_OFFSET * size,
        transform,
        ...style,
        "text-anchor": TEXT_ANCHORS[this.textAlign],
        fill: this.fillStyle,
      },
      text,
    );
  }

  /** @param {HTMLCanvasElement} image @param {number[]} geometry */
  drawImage(image, ...[x, y, width, height]) {
    this.#appendElement("image", {
      x,
      y,
      width,
      height,
      preserveAspectRatio: "none",
      style: this.imageSmoothingEnabled ? undefined : "image-rendering: pixelated",
      href: image.toDataURL(),
    });
  }

  /** @param {Attributes} style */
  #appendShape(style) {
    this.#appendElement(this.#rectangle ? "rect" : "path", { ...(this.#rectangle ?? { d: this.#path }), ...style });
  }

  /** @param {string} tag @param {Attributes} attributes @param {string} [content] */
  #appendElement(tag, attributes, content) {
    this.#root.append(
      createSvgElement(tag, { ...attributes, opacity: this.globalAlpha < 1 ? this.globalAlpha : undefined }, content),
    );
  }
}
