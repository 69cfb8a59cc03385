// Scales, bars and figures, as every chart and table draws them.

import { html } from "./dom.js";
import { clamped, compact, exponentOf } from "./numbers.js";

/**
 * An early interval can be many times its estimate.
 * Bounds are cut off this far past the estimates, or they would flatten them.
 */
const MOST_OVERHANG = 0.15;

/** Maps `from` and `to` onto `start` and `end`, and goes no further. */
export const linear = (from, to, start, end) => (value) =>
  from === to ? (start + end) / 2 : start + clamped((value - from) / (to - from), 0, 1) * (end - start);

/** The least and the most that a chart of these figures must show. It includes zero. */
export function extent(figures) {
  const finite = (part) => figures.map((figure) => figure[part]).filter(Number.isFinite);
  const least = Math.min(0, ...finite("value"));
  const most = Math.max(0, ...finite("value"));
  const overhang = MOST_OVERHANG * (most - least) || Infinity;
  const low = Math.max(Math.min(least, ...finite("low")), least - overhang);
  const high = Math.min(Math.max(most, ...finite("high")), most + overhang);
  return low === high ? [0, 1] : [low, high];
}

/** About four round numbers between `low` and `high`, each with its text. */
export function ticks(low, high) {
  const leastStep = (high - low) / 5;
  const power = 10 ** exponentOf(leastStep);
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= leastStep);
  const digits = clamped(exponentOf(Math.max(-low, high)) - exponentOf(step) + 1, 1, 15);
  const values = Array.from({ length: 6 }, (_, index) => (Math.ceil(low / step) + index) * step);
  return values.filter((value) => value <= high).map((value) => [value, compact(value, digits)]);
}

/** Gives the function that draws one of `figures` as a level bar, with its interval as a whisker. */
export function barsFor(figures) {
  const x = linear(...extent(figures), 0, 100);
  const stretch = (kind, from, to) =>
    html("i", { class: kind, style: `left: ${x(from).toFixed(1)}%; width: ${(x(to) - x(from)).toFixed(1)}%` });
  return ({ value, low, high }) =>
    html(
      "span",
      { class: "bar" },
      value < 0 ? stretch("extent negative", value, 0) : stretch("extent", 0, value || 0),
      low < high && stretch("whisker", low, high),
    );
}

/** A figure in words, with its margin beside it. */
export const written = ({ text, margin }) =>
  html("span", { class: "figure" }, html("b", {}, text), margin && " ", html("small", {}, margin));

/** The room, in digits, that the widest margin of `figures` needs. Commas and spaces take half as much. */
export const marginWidth = (figures) =>
  Math.max(0, ...figures.map(({ margin }) => margin.length - 0.5 * (margin.match(/[ ,.]/g)?.length ?? 0)));

/** The style that gives margins one width, so that the figures before them line up. */
export const aligned = (width) => `--margin-width: ${width}ch`;

/** The badge that says how far an answer has come. */
export const badge = (kind, text) => html("span", { class: `badge ${kind}` }, text);

export function progress({ stop, explanation }) {
  const texts = {
    tolerance: `Within ${explanation.tolerance}`,
    exact: "Exact",
    time_limit: "Time limit reached",
    cancelled: "Stopped",
  };
  return stop ? badge(stop, texts[stop]) : badge("running", "Narrowing…");
}
