// What the user has chosen. It is kept after the # of the address, which is never sent to a server.

/** Values that are not text are written as JSON. */
const DEFAULTS = {
  tab: "overview",
  table: "",
  measure: "",
  time: "",
  by: null,
  filters: [],
  spread: "total",
  largest: "highest",
  tolerance: "1%",
  level: "95%",
  compare: "",
  earlier: "",
  later: "",
  sql: "",
  within: "1%",
  confidence: "95%",
  limit: "",
  ran: false,
};

/** The choices that mean nothing in another table. */
export const TABLE_DEFAULTS = Object.fromEntries(
  ["measure", "time", "by", "filters", "compare", "earlier", "later"].map((name) => [name, DEFAULTS[name]]),
);

/** Browsers ignore a page that rewrites its address too often. */
const DRAFT_DELAY_MS = 120;

function parsed(name, text) {
  if (typeof DEFAULTS[name] === "string") return text;
  try {
    return JSON.parse(text);
  } catch {
    return DEFAULTS[name];
  }
}

function read() {
  const given = [...new URLSearchParams(location.hash.slice(1))].filter(([name]) => Object.hasOwn(DEFAULTS, name));
  return { ...DEFAULTS, ...Object.fromEntries(given.map(([name, text]) => [name, parsed(name, text)])) };
}

export const state = read();

const listeners = [];
let draftTimer;

function write(method) {
  clearTimeout(draftTimer);
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const changed = Object.entries(state).filter(([name, value]) => text(value) !== text(DEFAULTS[name]));
  const hash = `#${new URLSearchParams(changed.map(([name, value]) => [name, text(value)]))}`;
  if (hash !== (location.hash || "#")) history[method](null, "", hash);
}

function apply(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

export const onChange = (listener) => listeners.push(listener);

/** Makes a change that the Back button undoes. */
export function go(changes) {
  apply(changes);
  write("pushState");
}

/** Makes one of many small changes, such as a keystroke. */
export function draft(changes) {
  apply(changes);
  clearTimeout(draftTimer);
  draftTimer = setTimeout(() => write("replaceState"), DRAFT_DELAY_MS);
}

addEventListener("popstate", () => {
  clearTimeout(draftTimer);
  apply(read());
});
