// Describing elements, and drawing them. Text only ever becomes a text node, so no user's text is read as markup.

const HTML = "http://www.w3.org/1999/xhtml";
const SVG = "http://www.w3.org/2000/svg";

/** For each node that has been drawn, its description. */
const drawn = new WeakMap();

const isPresent = (value) => value !== null && value !== undefined && value !== false;

export const html = (tag, attributes = {}, ...children) => ({ space: HTML, tag, attributes, children });

export const svg = (tag, attributes = {}, ...children) => ({ space: SVG, tag, attributes, children });

/** Stands for a node that is to stay as it is. */
export const UNCHANGED = {};

export const byId = (id) => document.getElementById(id);

/** A class attribute with the names whose values are true. */
export const classes = (names) =>
  Object.keys(names)
    .filter((name) => names[name])
    .join(" ") || null;

/** The value of an attribute such as `disabled`, which counts by being there. */
export const flag = (isOn) => isOn && "";

export const hint = (text) => html("span", { class: "hint" }, text);

export const problem = (text) => html("p", { class: "problem", role: "alert" }, text);

export const table = (attributes, headings, rows) =>
  html("table", attributes, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows));

export const button = (text, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, text);

/** A list to choose from. Each option is a value and its text. */
export function select(options, chosen, choose, attributes = {}) {
  const option = ([value, text]) => html("option", { value, selected: flag(value === chosen) }, text);
  return html("select", { onchange: (event) => choose(event.target.value), ...attributes }, options.map(option));
}

/** Options that are shown as their values. */
export const plainOptions = (values) => values.map((value) => [value, value]);

function setAttribute(element, name, value) {
  if (name.startsWith("on")) element[name] = value;
  else if (!isPresent(value)) element.removeAttribute(name);
  // The content policy forbids the attribute, but not this.
  else if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** Sets those that differ, on an element that was not made by `draw`. */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes))
    if (element.getAttribute(name) !== value) setAttribute(element, name, value);
}

/** What the user has typed or chosen hides a field's attributes, so its value is set too. */
function resetField(element, { tag, attributes }) {
  if (tag === "select" && !element.selectedOptions[0]?.defaultSelected)
    element.value = element.querySelector("[selected]")?.value;
  if (tag === "input" && element !== document.activeElement) element.value = attributes.value;
}

function update(element, model) {
  const before = drawn.get(element)?.attributes ?? {};
  for (const name in before) if (!(name in model.attributes)) setAttribute(element, name, null);
  for (const name in model.attributes)
    if (model.attributes[name] !== before[name]) setAttribute(element, name, model.attributes[name]);
  drawn.set(element, model);
  draw(element, model.children);
  resetField(element, model);
}

/** A text node that says `text`: `node` itself, if it is one. */
function textNodeFor(node, text) {
  const own = node instanceof Text ? node : new Text();
  if (own.data !== String(text)) own.data = text;
  return own;
}

/** An element as `model` describes: `node` itself, if it has the same tag. */
function elementFor(node, model) {
  const own = drawn.get(node)?.tag === model.tag ? node : document.createElementNS(model.space, model.tag);
  update(own, model);
  return own;
}

/** Draws `model` in the place of `node`, or at the end, and gives the node that follows. */
function place(parent, node, model) {
  if (model === UNCHANGED) return node?.nextSibling;
  const own = typeof model === "object" ? elementFor(node, model) : textNodeFor(node, model);
  if (!node) parent.append(own);
  else if (own !== node) node.replaceWith(own);
  return own.nextSibling;
}

/**
 * Makes the children of `parent` as described.
 * It keeps the nodes that it can, so that clicks, focus and selections survive.
 */
export function draw(parent, ...models) {
  let node = parent.firstChild;
  const visit = (model) => {
    if (Array.isArray(model)) model.forEach(visit);
    else if (isPresent(model)) node = place(parent, node, model);
  };
  visit(models);
  while (node) {
    const next = node.nextSibling;
    node.remove();
    node = next;
  }
}

/** A click handler that lets pass the click that ends selecting some text. */
export const unlessSelecting = (action) => (event) => {
  const selection = getSelection();
  const isByKey = event.detail === 0;
  if (isByKey || selection.isCollapsed || !event.currentTarget.contains(selection.focusNode)) action(event);
};

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
