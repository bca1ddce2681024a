// The page-side half of layout_audit.py. It measures the DOM and the canvas calls, and imports nothing from static/.
// A text box is {text, fontSize, corners}, in client coordinates, or in pixels for an export.

window.layoutAudit ??= (() => {
  const TOLERANCE_PX = 1;
  const MAGNIFICATION = 8;
  const measurementContext = new OffscreenCanvas(1, 1).getContext("2d");
  /** The text boxes painted on each canvas, in canvas pixels. It is null unless a recording is active. */
  let paintedBoxes = null;

  function createCorners({ left, top, right, bottom }, matrix = new DOMMatrix()) {
    const corners = [new DOMPoint(left, top), new DOMPoint(right, top), new DOMPoint(right, bottom)];
    return [...corners, new DOMPoint(left, bottom)].map((point) => point.matrixTransform(matrix));
  }

  /** The browser rounds ink bounds to whole pixels, so they are measured in a magnified font. */
  function measureInkRect({ font, textAlign, textBaseline }, text, x, y) {
    const magnifiedFont = font.replace(/[\d.]+(?=px)/, (size) => size * MAGNIFICATION);
    const metrics = Object.assign(measurementContext, { font: magnifiedFont, textAlign, textBaseline }).measureText(text);
    return {
      left: x - metrics.actualBoundingBoxLeft / MAGNIFICATION,
      top: y - metrics.actualBoundingBoxAscent / MAGNIFICATION,
      right: x + metrics.actualBoundingBoxRight / MAGNIFICATION,
      bottom: y + metrics.actualBoundingBoxDescent / MAGNIFICATION,
    };
  }

  // Encoding a PNG takes most of an export's time, and the audit reads no pixels.
  const { convertToBlob } = OffscreenCanvas.prototype;
  OffscreenCanvas.prototype.convertToBlob = function (...options) {
    return convertToBlob.apply(paintedBoxes ? measurementContext.canvas : this, options);
  };

  for (const { prototype } of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
    const { fillText } = prototype;
    prototype.fillText = function (text, x, y, ...rest) {
      if (paintedBoxes && text.trim() && this.globalAlpha > 0) {
        const [inkRect, matrix] = [measureInkRect(this, text, x, y), this.getTransform()];
        const fontSize = Number(this.font.match(/([\d.]+)px/)[1]) * Math.hypot(matrix.a, matrix.b);
        if (!paintedBoxes.has(this.canvas)) paintedBoxes.set(this.canvas, []);
        paintedBoxes.get(this.canvas).push({ text, fontSize, corners: createCorners(inkRect, matrix) });
      }
      fillText.call(this, text, x, y, ...rest);
    };
  }

  function startRecording() {
    paintedBoxes = new Map();
  }

  function stopRecording() {
    const recording = paintedBoxes;
    paintedBoxes = null;
    return recording;
  }

  function createFinding(kind, element, detail) {
    const view = element?.closest(".view");
    const name = view?.dataset.view ?? view?.id ?? element?.closest("[id]")?.id ?? "page";
    const container = element?.closest(".worksheet .views")?.id;
    return `${kind}: ${container ? `${container} ` : ""}${element ? `${name}: ` : ""}${detail}`;
  }

  /** Whether two convex quadrilaterals intersect by more than the tolerance, by the separating axis theorem. */
  function doBoxesOverlap(first, second) {
    return [first, second].every(({ corners }) =>
      [0, 1].every((index) => {
        const [dx, dy] = [corners[index + 1].x - corners[index].x, corners[index + 1].y - corners[index].y];
        const projectBox = (box) => box.corners.map(({ x, y }) => (x * dx + y * dy) / Math.hypot(dx, dy));
        const [a, b] = [projectBox(first), projectBox(second)];
        return Math.min(Math.max(...a) - Math.min(...b), Math.max(...b) - Math.min(...a)) > TOLERANCE_PX;
      }),
    );
  }

  function isInsideRect({ corners }, { left, top, right, bottom }) {
    return corners.every(({ x, y }) => Math.max(left - x, x - right, top - y, y - bottom) <= TOLERANCE_PX);
  }

  /** Find overlapping and small text among `boxes`. */
  function auditTextBoxes(boxes, minFontSize) {
    const findings = boxes
      .filter(({ fontSize }) => fontSize < minFontSize - 0.05)
      .map(({ element, text, fontSize }) => createFinding("small text", element, `"${text}" ${fontSize.toFixed(1)}px`));
    const spans = boxes
      .map((box) => ({ box, ys: box.corners.map(({ y }) => y) }))
      .map(({ box, ys }) => ({ box, top: Math.min(...ys), bottom: Math.max(...ys) }))
      .sort((a, b) => a.top - b.top);
    spans.forEach(({ box, bottom }, index) => {
      for (let otherIndex = index + 1; spans[otherIndex]?.top < bottom; otherIndex++) {
        const other = spans[otherIndex].box;
        if (!(box.node && box.node === other.node) && doBoxesOverlap(box, other))
          findings.push(createFinding("overlapping text", box.element, `"${box.text}" and "${other.text}"`));
      }
    });
    return findings;
  }

  /** Find canvas text that ends in an ellipsis or extends beyond `bounds`. */
  function findCutCanvasLabels(boxes, bounds) {
    return boxes
      .filter((box) => /.…$/u.test(box.text) || !isInsideRect(box, bounds))
      .map(({ element, text }) => createFinding("cut label", element, `"${text}"`));
  }

  /** Text for screen readers only is clipped on purpose. */
  function isRendered(element) {
    const options = { visibilityProperty: true, opacityProperty: true };
    return element.checkVisibility(options) && !element.closest(".visually-hidden");
  }

  /** A select clips its selected option without a scroll range, so compare it with its intrinsic width. */
  function auditSelect(select) {
    const probe = select.cloneNode();
    probe.append(new Option(select.selectedOptions[0]?.text ?? ""));
    probe.style.cssText = "position: fixed; width: auto; min-width: 0; max-width: none";
    select.after(probe);
    const isCut = probe.offsetWidth > select.offsetWidth + TOLERANCE_PX;
    probe.remove();
    return isCut ? [createFinding("cut label", select, `"${probe.textContent}"`)] : [];
  }

  function auditElementOverflow(element) {
    if (element instanceof HTMLSelectElement) return auditSelect(element);
    const style = getComputedStyle(element);
    const excessWidth = style.overflowX === "visible" ? 0 : element.scrollWidth - element.clientWidth;
    const excessHeight = style.overflowY === "visible" ? 0 : element.scrollHeight - element.clientHeight;
    if (element instanceof SVGElement || Math.max(excessWidth, excessHeight) <= TOLERANCE_PX) return [];
    if (style.textOverflow === "ellipsis") return [createFinding("cut label", element, `"${element.textContent}"`)];
    const name = [element.localName, ...element.classList].join(".");
    return [createFinding("hidden overflow", element, `${name} hides ${excessWidth}×${excessHeight}px`)];
  }

  function measureTextNode(node) {
    const [element, text] = [node.parentElement, node.data.trim().slice(0, 40)];
    const fontSize = parseFloat(getComputedStyle(element).fontSize);
    // A line box includes leading, so each box is reduced to the height of its glyphs.
    const createBox = ({ x, y, width, height }, matrix) => {
      const [top, bottom] = [-0.4, 0.4].map((offset) => y + height / 2 + offset * fontSize);
      return { element, node, text, fontSize, corners: createCorners({ left: x, right: x + width, top, bottom }, matrix) };
    };
    if (element instanceof SVGGraphicsElement) return [createBox(element.getBBox(), element.getScreenCTM())];
    const range = new Range();
    range.selectNodeContents(node);
    return [...range.getClientRects()].filter(({ width }) => width > 0).map((rect) => createBox(rect));
  }

  /** Repaint the figure of `canvas`, and return its text boxes in client coordinates. */
  function measureCanvasText(canvas) {
    startRecording();
    canvas.closest("sg-figure").repaintViewport();
    const { left, top, width } = canvas.getBoundingClientRect();
    const ratio = width / canvas.width;
    return (stopRecording().get(canvas) ?? []).map(({ text, fontSize, corners }) => ({
      element: canvas,
      text,
      fontSize: fontSize * ratio,
      corners: corners.map(({ x, y }) => ({ x: left + x * ratio, y: top + y * ratio })),
    }));
  }

  function auditPage({ selector, minFontSize, allowsPageScroll }) {
    const root = document.querySelector(selector);
    const elements = [root, ...root.querySelectorAll("*")].filter(isRendered);
    const findings = elements.flatMap(auditElementOverflow);
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = document.documentElement;
    if (scrollWidth > clientWidth || (!allowsPageScroll && scrollHeight > clientHeight))
      findings.push(createFinding("hidden overflow", null, `the page is ${scrollWidth}×${scrollHeight}px`));
    const boxes = elements
      .flatMap((element) => [...element.childNodes])
      .filter((node) => node instanceof Text && node.data.trim())
      .flatMap(measureTextNode);
    for (const box of boxes) {
      const container = box.element.closest("svg, button, .view");
      if (box.text.endsWith("…") && box.element instanceof SVGElement)
        findings.push(createFinding("cut label", box.element, `"${box.text}"`));
      if (container && !isInsideRect(box, container.getBoundingClientRect()))
        findings.push(createFinding("cut label", box.element, `"${box.text}" is outside its ${container.localName}`));
    }
    for (const canvas of elements.filter((element) => element.matches("sg-figure canvas"))) {
      const canvasBoxes = measureCanvasText(canvas);
      findings.push(...findCutCanvasLabels(canvasBoxes, canvas.getBoundingClientRect()));
      boxes.push(...canvasBoxes);
    }
    return [...new Set([...findings, ...auditTextBoxes(boxes, minFontSize)])];
  }

  /** Audit the offscreen canvas that was painted since `startRecording`. */
  function auditExport({ minFontSize }) {
    const [canvas, boxes] = [...stopRecording()].findLast(([key]) => key instanceof OffscreenCanvas);
    const bounds = new DOMRect(0, 0, canvas.width, canvas.height);
    return [...new Set([...findCutCanvasLabels(boxes, bounds), ...auditTextBoxes(boxes, minFontSize)])];
  }

  return { auditPage, auditExport, startRecording };
})();
