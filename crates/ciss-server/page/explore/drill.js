// The dialog that lists the rows behind a view.

import { ask } from "../api.js";
import { download } from "../csv.js";
import { button, byId, draw, flag, html, problem } from "../dom.js";
import { grid } from "../grid.js";
import { badge } from "../marks.js";
import { MOST_ROWS_DRILLED } from "./entries.js";

function caption(count, words) {
  if (count === 1) return "1 row";
  const extent = count === MOST_ROWS_DRILLED ? `The first ${count} rows` : `${count} rows`;
  return count > 1 && words ? `${extent}, ${words}` : extent;
}

/** A file outlives the caption, so its name says if rows may have been left out. */
const fileName = ({ rows }) => (rows.length === MOST_ROWS_DRILLED ? `first-${rows.length}-rows` : "rows");

export async function drill({ sql, words }, openAsSql) {
  const dialog = byId("drill");
  const controller = new AbortController();
  const leaveForSql = () => {
    dialog.close();
    openAsSql(sql);
  };
  const show = (heading, content, answer) => {
    const buttons = [
      button("Download CSV", () => download(answer, fileName(answer)), { disabled: flag(!answer) }),
      button("Open as SQL", leaveForSql),
      button("Close", () => dialog.close(), { class: "primary", autofocus: "" }),
    ];
    draw(dialog, html("header", { class: "controls" }, html("h2", { class: "gap" }, heading), buttons), content);
  };
  dialog.onclose = () => {
    controller.abort();
    draw(dialog);
  };
  show(badge("running", "Finding the rows…"));
  dialog.showModal();
  try {
    const answer = await ask({ sql }, controller.signal);
    show(caption(answer.rows.length, words), grid(answer, "The rows"), answer);
  } catch (error) {
    if (!controller.signal.aborted) show("Rows", problem(error.message));
  }
}
