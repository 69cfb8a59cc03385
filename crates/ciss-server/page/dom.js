// Building and redrawing elements. Children that are strings become text nodes, so no user's text is ever read as markup.

const EVENTS = ["onclick", "onchange", "onkeydown", "onblur", "onpointerdown", "onpointermove", "onpointerup", "onpointercancel", "onpointerleave"];

const isPresent = (value) => value !== null && value !== undefined && value !== false;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (EVENTS.includes(name)) (element.handlers ??= {})[name] = element[name] = value;
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(isPresent));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

/** A class attribute with the names whose values are true. */
export const classes = (names) => Object.keys(names).filter((name) => names[name]).join(" ") || null;

export const button = (text, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, text);

/** A list to choose from. Each option is a value and its text. */
export function select(options, chosen, choose, attributes = {}) {
  const option = ([value, text]) => html("option", { value, selected: value === chosen && "" }, text);
  return html("select", { onchange: (event) => choose(event.target.value), ...attributes }, options.map(option));
}

function update(element, model) {
  for (const name of element.getAttributeNames()) if (!model.hasAttribute(name)) element.removeAttribute(name);
  for (const { name, value } of model.attributes) if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  for (const name of Object.keys({ ...element.handlers, ...model.handlers })) element[name] = model[name];
  element.handlers = model.handlers;
  const isField = model.localName === "select" || (model.localName === "input" && element !== document.activeElement);
  const value = isField && model.value;
  draw(element, [...model.childNodes]);
  if (isField && element.value !== value) element.value = value;
}

/** Makes the children of `parent` like `models`. It keeps the nodes that it can, so that clicks, focus and selections survive. */
export function draw(parent, ...models) {
  let node = parent.firstChild;
  for (const given of models.flat(Infinity).filter(isPresent)) {
    const model = given instanceof Node ? given : new Text(given);
    const next = node?.nextSibling;
    if (!node) parent.append(model);
    else if (node.nodeName !== model.nodeName) node.replaceWith(model);
    else if (node instanceof Element) update(node, model);
    else if (node.data !== model.data) node.data = model.data;
    node = next;
  }
  for (let next; node; node = next) {
    next = node.nextSibling;
    node.remove();
  }
}

/** A click handler that lets pass the click that ends selecting some text. */
export const unlessSelecting = (action) => (event) => {
  const selection = getSelection();
  const isByKey = event.detail === 0;
  if (isByKey || selection.isCollapsed || !event.currentTarget.contains(selection.focusNode)) action(event);
};

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
