// A chart of upright bars, one for each slot of a range, that can be brushed.
//
// A slot has the `key` of its row in the answer, a `name`, and the `from` and `to` that filter on it.
// It may have a `tick`.

import { unlistedFigure } from "../answer.js";
import { html, svg } from "../dom.js";
import { extent, linear, ticks, written } from "../marks.js";
import { brushing } from "./brush.js";
import { amountAt } from "./total.js";

const NO_ROWS = { value: 0, low: 0, high: 0, text: "no rows", margin: "" };
/** The share of its slot that a bar fills. */
const FILL = 0.74;

/** For each feed, the slot that is pointed at. */
const cursors = new WeakMap();

const share = (part) => `${(100 * part).toFixed(2)}%`;

const layer = (attributes, ...shapes) => svg("svg", { "aria-hidden": true, ...attributes }, shapes);

/** The first and last slot that a filter touches. */
function runOf(slots, selection, overlaps) {
  if (!selection || selection.values) return null;
  const first = slots.findIndex((slot) => overlaps(slot, selection));
  return first < 0 ? null : [first, slots.findLastIndex((slot) => overlaps(slot, selection))];
}

function barKind(value, isMuted) {
  if (isMuted) return "extent muted";
  return value < 0 ? "extent negative" : "extent";
}

/** All the bars of one colour are one path, since a browser takes too long over hundreds of shapes. */
function bars(figures, picked, y) {
  const height = (value) => y(value).toFixed(4);
  const paths = { extent: "", "extent negative": "", "extent muted": "", whisker: "" };
  for (const [place, { value, low, high }] of figures.entries()) {
    const isMuted = picked && (place < picked[0] || place > picked[1]);
    const kind = barKind(value, isMuted);
    paths[kind] += `M${place + (1 - FILL) / 2} ${height(0)}V${height(value || 0)}h${FILL}V${height(0)}z`;
    if (low < high) paths.whisker += `M${place + 0.5} ${height(low)}V${height(high)}`;
  }
  const shapes = Object.entries(paths).map(([kind, d]) => svg("path", { class: kind, d }));
  return layer({ viewBox: `0 0 ${figures.length} 1`, preserveAspectRatio: "none" }, shapes);
}

function marks(slots, figures, picked, cursor) {
  const x = (place) => share(place / slots.length);
  const [least, most] = extent(figures);
  const y = linear(least, most, 1, 0);
  const band = (kind, [first, last]) =>
    svg("rect", { class: kind, x: x(first), width: x(last + 1 - first), y: 0, height: "100%" });
  const gridLine = ([value, text]) => [
    svg("line", { class: value === 0 ? "zero" : "grid", x1: 0, x2: "100%", y1: share(y(value)), y2: share(y(value)) }),
    svg("text", { x: -8, y: share(y(value)), dy: 4, "text-anchor": "end" }, text),
  ];
  const tick = ({ tick: label }, place) =>
    label &&
    svg(
      "text",
      { class: label.isMinor && "minor", x: x(place + label.offset), y: "100%", dy: 16, "text-anchor": "middle" },
      label.text,
    );
  // A change anywhere in an <svg> lays out all its text again, so the parts that change at different times stand apart.
  return [
    layer({}, ticks(least, most).map(gridLine)),
    layer({}, picked && band("picked", picked), cursor !== null && band("cursor", [cursor, cursor])),
    bars(figures, picked, y),
    layer({}, slots.map(tick)),
  ];
}

/**
 * The body of a view of `column`, whose answer has a key and a total.
 * `overlaps` tells whether a slot meets a selection.
 */
export const columnChart = (scene, column, slots, overlaps) => (feed, redraw) => {
  const { answer } = feed;
  const byKey = new Map(answer.rows.map(([key], row) => [String(key), amountAt(answer, row, 1)]));
  const figures = slots.map(({ key }) => byKey.get(key) ?? unlistedFigure(answer, 1) ?? NO_ROWS);
  const picked = runOf(slots, scene.selection(column), overlaps);
  const cursor = cursors.get(feed) < slots.length ? cursors.get(feed) : null;
  const selection = (run) => run && { from: slots[run[0]].from, to: slots[run[1]].to };
  const handlers = brushing(
    { count: slots.length, picked, cursor },
    {
      point(place) {
        cursors.set(feed, place ?? undefined);
        redraw();
      },
      drag(run) {
        cursors.delete(feed);
        scene.brush(column, selection(run));
      },
      pick: (run) => scene.select(column, selection(run)),
    },
  );
  const pointed = (place) => `${slots[place].name}: ${figures[place].text} ${figures[place].margin}`;
  const slider = {
    role: "slider",
    tabindex: 0,
    "aria-label": `Range of ${column}. Arrows move, Enter picks, Shift with an arrow extends, Escape clears.`,
    "aria-valuemin": 0,
    "aria-valuemax": slots.length - 1,
    "aria-valuenow": cursor ?? 0,
    "aria-valuetext": pointed(cursor ?? 0),
  };
  // The rows that have no amount add up to nothing, which is not worth saying.
  const hasOutside = answer.rows.some(([key, total]) => key === null && total !== null);
  const outside = hasOutside && ["With no ", column, " ", written(byKey.get("null"))];
  return [
    html("p", { class: "readout" }, cursor === null ? outside : [slots[cursor].name, " ", written(figures[cursor])]),
    html("div", { class: "plot", ...slider, ...handlers }, marks(slots, figures, picked, cursor)),
  ];
};
