// The total over time.

import { plainOptions, select } from "../dom.js";
import { quoted, statement } from "../quote.js";
import { periodName, periodOf } from "./calendar.js";
import { columnChart } from "./columns.js";
import { rowsOf } from "./entries.js";

const MOST_TICKS = 13;
/** For each unit, the longer ones whose beginnings make good ticks. */
const TICK_UNITS = {
  day: ["day", "week", "month"],
  week: ["month", "quarter"],
  month: ["month", "quarter", "year"],
  quarter: ["quarter", "year"],
  year: ["year"],
};

/** The places of the periods that get a label, and the unit that it is in. */
function tickPlaces({ unit, periods }) {
  const beginnings = (longer) =>
    [...periods.keys()].filter((place) => periodOf(periods[place].to, longer).from >= periods[place].from);
  const tickUnit =
    TICK_UNITS[unit].find((longer) => beginnings(longer).length <= MOST_TICKS) ?? TICK_UNITS[unit].at(-1);
  const places = beginnings(tickUnit);
  const stride = Math.ceil(places.length / MOST_TICKS);
  return { tickUnit, places: places.filter((_, index) => index % stride === 0) };
}

/** For each calendar, its slots. */
const slotLists = new WeakMap();

function slotsOf(calendar) {
  if (slotLists.has(calendar)) return slotLists.get(calendar);
  const { unit, periods } = calendar;
  const { tickUnit, places } = tickPlaces(calendar);
  const majorStride = places.length > 8 ? 3 : 2;
  const slot = (period, place) => {
    const text = periodName(periodOf(period.to, tickUnit).from, tickUnit);
    const isMinor = places.length > 4 && places.indexOf(place) % majorStride > 0;
    const name = `${unit === "week" ? "Week of " : ""}${periodName(period.from, unit)}`;
    return { ...period, key: period.from, name, tick: places.includes(place) && { text, isMinor, offset: 0.5 } };
  };
  slotLists.set(calendar, periods.map(slot));
  return slotLists.get(calendar);
}

const overlaps = (slot, { from, to }) => slot.from <= to && slot.to >= from;

function timelineSql(scene, unit) {
  const { time } = scene;
  const period = `CAST(date_trunc('${unit}', ${quoted(time)}) AS DATE) AS ${quoted(`${unit} of ${time}`)}`;
  return statement(`SELECT ${period}, ${scene.total}`, scene.from, scene.where(time), "GROUP BY 1 ORDER BY 1");
}

export function timelineView(scene) {
  const { time, times } = scene;
  const calendar = time === null ? null : scene.profile.calendar(time);
  if (calendar === null) return null;
  const choose = (name) => scene.choose({ time: name });
  return {
    key: ["timeline", time, calendar?.unit],
    kind: "timeline",
    title: `By ${calendar?.unit ?? "date"} of ${time}${calendar?.isZoned ? " (UTC)" : ""}`,
    sql: calendar && timelineSql(scene, calendar.unit),
    selection: scene.selection(time),
    tools: times.length > 1 && select(plainOptions(times), time, choose, { "aria-label": "Date column" }),
    drills: [rowsOf(scene, { order: quoted(time), words: `earliest ${time} first` })],
    body: calendar && columnChart(scene, time, slotsOf(calendar), overlaps),
  };
}
