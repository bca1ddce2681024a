// A minimal virtual DOM. `buildElement` describes elements, and `renderChildren` patches only the differences, which
// preserves focus, caret and scroll position. Strings are never parsed as HTML.

/** @typedef {{tag: string, props: Record<string, any>, children: Child[]}} VirtualElement */
/** @typedef {VirtualElement | string | null | undefined | false} Child */

/** Assigned as DOM properties, as `on…` handlers are. All other props are attributes. */
const DOM_PROPERTIES = new Set(["value", "checked", "figure", "matrix"]);

const MATHML_TAG_PATTERN = /^m(?!ain$|ark$|enu$|eter$)[a-z]+$/;

/** @type {WeakMap<Node, VirtualElement>} */
const virtualElements = new WeakMap();

/**
 * Create a virtual element. A changed `key` prop recreates the element. With `foreign`, its children are not patched.
 * @param {string} tag
 * @param {Record<string, any>} props
 * @param {(Child | Child[])[]} children
 * @returns {VirtualElement}
 */
export function buildElement(tag, props = {}, ...children) {
  return { tag, props, children: children.flat() };
}

/**
 * Patch the child nodes of `parent` to match `children`.
 * @param {Element} parent @param {(Child | Child[])[]} children
 */
export function renderChildren(parent, ...children) {
  patchChildren(parent, children.flat());
}

/** @param {Element} parent @param {Child[]} children */
function patchChildren(parent, children) {
  let existingNode = parent.firstChild;
  for (const child of children) {
    const node =
      child && typeof child === "object" ? patchElement(existingNode, child) : patchText(existingNode, child || "");
    if (!existingNode) parent.append(node);
    else if (node !== existingNode) existingNode.replaceWith(node);
    existingNode = node.nextSibling;
  }
  if (existingNode) while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/** @param {Node | null} existingNode @param {string} content */
function patchText(existingNode, content) {
  if (!(existingNode instanceof Text)) return new Text(content);
  if (existingNode.data !== content) existingNode.data = content;
  return existingNode;
}

/** @param {Node | null} existingNode @param {VirtualElement} next */
function patchElement(existingNode, next) {
  const previous = existingNode && virtualElements.get(existingNode);
  const isReusable = previous && previous.tag === next.tag && previous.props.key === next.props.key;
  const node = isReusable ? /** @type {HTMLElement} */ (existingNode) : createElement(next.tag);
  const previousProps = isReusable ? previous.props : {};
  // Children are patched first, because a <select> accepts a value only if it has the option.
  if (!next.props.foreign) patchChildren(node, next.children);
  for (const name in previousProps) if (!(name in next.props)) assignProp(node, name, undefined);
  for (const name in next.props) if (previousProps[name] !== next.props[name]) assignProp(node, name, next.props[name]);
  virtualElements.set(node, next);
  return node;
}

/** @param {string} tag */
function createElement(tag) {
  return MATHML_TAG_PATTERN.test(tag)
    ? document.createElementNS("http://www.w3.org/1998/Math/MathML", tag)
    : document.createElement(tag);
}

/** @param {any} node @param {string} name @param {any} value */
function assignProp(node, name, value) {
  if (name === "key" || name === "foreign") return;
  if (name.startsWith("on")) node[name] = value ?? null;
  else if (DOM_PROPERTIES.has(name)) {
    if (node[name] !== value) node[name] = value ?? "";
  } else if (value == null || (value === false && !name.startsWith("aria-"))) node.removeAttribute(name);
  else node.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
}

/** Return an element of the page's template. Throws if `id` does not exist. @param {string} id */
export function getElement(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`No element has the id "${id}".`);
  return element;
}

/** @param {string} className */
export function createDiv(className) {
  return Object.assign(document.createElement("div"), { className });
}
