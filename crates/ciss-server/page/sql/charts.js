// The convergence plot and the chart of strata. Both are drawn in a 520 by 232 box.

import { svg } from "../dom.js";
import { linear, ticks } from "../marks.js";
import { compact, duration, grouped, percent } from "../numbers.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [54, 516, 18, 194];
/**
 * The plot shows every estimate, but cuts intervals at this many times the last one's width, or they would flatten it.
 */
const MOST_ZOOM = 16;
const LABEL_WIDTH = 64;

const label = (x, y, text, anchor = "middle", kind = "") =>
  svg("text", { x, y, "text-anchor": anchor, class: kind }, text);

const gridLine = (y, text) => [
  svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y, y2: y }),
  label(LEFT - 8, y + 4, text, "end"),
];

/** Those of `points`, from the last backwards, whose labels do not run into each other. */
function spaced(points, at) {
  const kept = [];
  for (const point of points.toReversed())
    if (kept.length === 0 || at(kept[0]) - at(point) >= LABEL_WIDTH) kept.unshift(point);
  return kept;
}

/** The least and the most on the convergence plot's upright axis. */
function valueRange(points) {
  const last = points.at(-1);
  const ends = points.flatMap(({ value, low, high }) => [value, low, high]).filter(Number.isFinite);
  const narrowest = points.findLast(({ low, high }) => low < high);
  const zoomed = narrowest ? (MOST_ZOOM * (narrowest.high - narrowest.low)) / 2 : Infinity;
  const strays = points.map(({ value }) => 1.2 * Math.abs(value - last.value));
  const reach = Math.max(zoomed, ...strays);
  const least = Math.max(Math.min(...ends), last.value - reach);
  const most = Math.min(Math.max(...ends), last.value + reach);
  const room = Math.max((most - least) / 20, Math.abs(last.value) * 1e-12) || 1;
  return [least - room, most + room];
}

/** Plots `points`, each a round's figure with its `rows` and `ms`, against the rows read on a logarithmic scale. */
export function convergence(points) {
  const [least, most] = valueRange(points);
  const y = linear(least, most, BOTTOM, TOP);
  const across = linear(Math.log1p(points[0].rows), Math.log1p(points.at(-1).rows), LEFT + 34, RIGHT - 34);
  const x = (point) => across(Math.log1p(point.rows));
  const path = (list, part) => list.map((point) => `${x(point)},${y(point[part])}`).join(" ");

  const marks = spaced(points, x).flatMap((point) => [
    svg("line", { class: "range", x1: x(point), x2: x(point), y1: y(point.low), y2: y(point.high) }),
    svg("circle", { class: "dot", cx: x(point), cy: y(point.value), r: 3.5 }),
    label(x(point), y(point.high) - 8, point.low < point.high ? point.percent : "exact", "middle", "strong"),
    label(x(point), BOTTOM + 18, `${compact(point.rows)} rows`),
    label(x(point), BOTTOM + 32, duration(point.ms)),
  ]);
  return [
    ...ticks(least, most).flatMap(([value, text]) => gridLine(y(value), text)),
    svg("polygon", { class: "band", points: `${path(points, "high")} ${path(points.toReversed(), "low")}` }),
    svg("polyline", { class: "trace", points: path(points, "value") }),
    ...marks,
  ];
}

function stratumKind({ settled, high }) {
  if (settled) return "settled";
  return high < 0 ? "negative" : "";
}

function stratumText({ low, high, rate, rows, settled }) {
  const values = low === null ? "NULL" : `${grouped(low)} to ${grouped(high)}`;
  const how = settled ? "answered by stored totals" : `${percent(rate)} read`;
  return `${values}: ${grouped(rows)} rows, ${how}`;
}

/** A bar for each stratum, from the most negative up, on a logarithmic scale. */
export function strataRead(strata) {
  const rates = strata.map(({ rate }) => rate).filter((rate) => rate > 0);
  const lowest = Math.min(-2, ...rates.map((rate) => Math.ceil(Math.log10(rate)) - 1));
  const y = linear(lowest, 0, BOTTOM, TOP);
  const slot = (RIGHT - LEFT) / strata.length;
  const placed = strata.map((stratum, index) => ({ ...stratum, x: LEFT + slot * (index + 0.5) }));
  const bars = placed.map((stratum) => {
    const { x, rate } = stratum;
    const top = Math.min(rate > 0 ? y(Math.log10(rate)) : BOTTOM, BOTTOM - 2);
    const box = { x: x - slot * 0.38, width: slot * 0.76, y: top, height: BOTTOM - top, rx: 1.5 };
    return svg("rect", { class: `stratum ${stratumKind(stratum)}`, ...box }, svg("title", {}, stratumText(stratum)));
  });
  const nameable = placed.filter(({ x, low }) => low !== null && x < RIGHT - 16);
  const labelled = spaced(nameable, ({ x }) => x);
  const powers = Array.from({ length: 1 - lowest }, (_, index) => -index);
  return [
    ...powers.flatMap((power) => gridLine(y(power), percent(10 ** power))),
    ...bars,
    ...labelled.map(({ x, low, high }) => label(x, BOTTOM + 18, compact(high < 0 ? +high : +low, 2))),
    label((LEFT + RIGHT) / 2, BOTTOM + 32, "strata, by the size of their values"),
  ];
}
