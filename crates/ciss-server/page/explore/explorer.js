// The Overview and What changed tabs: turns the user's choices into views, and sets the pace of their answers.

import { go, state } from "../address.js";
import { byId, draw } from "../dom.js";
import { barsView } from "./bars.js";
import { changeViews } from "./changes.js";
import { comparisonOf } from "./comparison.js";
import { Dashboard } from "./dashboard.js";
import { drill } from "./drill.js";
import { largestView } from "./entries.js";
import { EXACT } from "./feed.js";
import { isTime, withSelection } from "./filters.js";
import { drawNow, drawWithAnswers } from "./frames.js";
import { Profile } from "./profile.js";
import { MOST_BREAKDOWNS, sceneOf } from "./scene.js";
import { spreadView } from "./spread.js";
import { timelineView } from "./timeline.js";
import { accuracy, promise, toolbar } from "./toolbar.js";
import { totalView } from "./total.js";

/** What each view may take while the pointer moves. They run side by side. */
const TIME_LIMIT = "10ms";
/** Up to this size the exact answer takes no longer than an estimate. */
const TINY_TABLE_ROWS = 100_000;
/** A pointer that has not moved for this long is at rest. */
const REST_MS = 300;

const dashboard = new Dashboard(byId("cards"));
let profile = null;
let scene = null;
/** The `filters` under a pointer that is still down, and whether it `isMoving`. */
let brush = null;
let restTimer;

function dropBrush() {
  clearTimeout(restTimer);
  brush = null;
}

const actions = {
  choose: go,
  makeExact: () => dashboard.seek(EXACT),
  drill: (listing) => drill(listing, actions.openAsSql),

  openAsSql(sql) {
    const { tolerance, level } = accuracy(state);
    go({ tab: "sql", sql, within: tolerance, confidence: level, limit: "", ran: true });
  },

  select(column, selection) {
    dropBrush();
    go({ filters: withSelection(scene.filters, column, selection) });
  },

  /** A selection that is still being dragged. */
  brush(column, selection) {
    brush = { filters: withSelection(scene.filters, column, selection), isMoving: true };
    clearTimeout(restTimer);
    restTimer = setTimeout(() => {
      brush.isMoving = false;
      show();
    }, REST_MS);
    show();
  },
};

function overviewViews() {
  const bars = scene.breakdowns.map((name) => barsView(scene, name));
  return [totalView(scene), timelineView(scene), ...bars, spreadView(scene), largestView(scene)];
}

/** The views share the chance of error equally, so that the confidence is for all of them at once. */
function paceFor(views) {
  if (scene.table.rows <= TINY_TABLE_ROWS && !scene.isMoving) return EXACT;
  const { tolerance, level } = accuracy(state);
  const estimated = views.filter(({ isListing }) => !isListing);
  const chanceOfError = 1 - parseFloat(level) / 100;
  const confidence = 1 - chanceOfError / Math.max(estimated.length, 1);
  return { within: tolerance, confidence, ...(scene.isMoving && { time_limit: TIME_LIMIT }) };
}

const drawToolbar = () => draw(byId("toolbar"), !byId("explorer").hidden && toolbar(scene));

function show() {
  if (byId("explorer").hidden) return;
  scene = sceneOf(profile, { ...state, ...brush }, { ...actions, isMoving: Boolean(brush?.isMoving) });
  const comparison = state.tab === "changes" && comparisonOf(scene);
  const views = (comparison ? changeViews(scene, comparison) : overviewViews()).filter(Boolean);
  for (const view of views) view.key = JSON.stringify([scene.table.name, scene.measure, view.key]);
  if (scene.isMoving) drawWithAnswers(drawToolbar);
  else drawNow(drawToolbar);
  byId("comparison").hidden = !comparison;
  draw(byId("comparison"), comparison?.controls);
  draw(byId("promise"), promise(scene));
  dashboard.show(views, scene, paceFor(views));
}

/** Shows a table. With none, it stops all work. */
export function explore(table) {
  if (!table) {
    dropBrush();
    drawToolbar();
    return dashboard.show([], scene, EXACT);
  }
  if (profile?.table.name !== table.name) profile = new Profile(table, show);
  profile.table = table;
  show();
}

/** Puts a column to the use that suits its type. */
export function useColumn(column) {
  const { name } = column;
  const isBreakdown = scene.categories.includes(name) && !scene.table.measures.includes(name);
  if (isTime(column)) go({ time: name, earlier: "", later: "" });
  else if (isBreakdown) go({ by: [...new Set([...scene.breakdowns, name])].slice(-MOST_BREAKDOWNS) });
  else if (scene.measures.includes(name)) go({ measure: name });
}
