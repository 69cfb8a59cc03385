// The frame of one view: its title, its state and its buttons.
//
// A view has a `key`, a `kind`, a `title`, its `sql` (null until that is known) and `body(feed)`. It has the `drills`
// that list its rows, and may have `tools`, a `subtitle(answer)` and a `selection` that it draws. One that `isListing` is always
// exact and comes last, and one that `isConfirmed` is estimated first and then made exact.

import { button, draw, html } from "../dom.js";
import { badge, progress } from "../marks.js";
import { Feed } from "./feed.js";

export class Card {
  feed = new Feed(() => this.draw());
  #header = html("header");
  #body = html("div", { class: "body" });
  #footer = html("footer");
  element = html("section", {}, this.#header, this.#body, this.#footer);

  /** Takes the view as it now is. While the pointer moves, only a new selection is worth drawing before the answer comes. */
  show(view, scene, isMoving) {
    const isSame = isMoving && JSON.stringify(view.selection) === JSON.stringify(this.view?.selection);
    this.view = view;
    this.scene = scene;
    this.feed.want({ sql: view.sql, version: scene.table.version });
    if (isSame) this.#mark();
    else this.draw();
  }

  draw() {
    const { view, scene, feed } = this;
    this.element.className = `card view ${view.kind}`;
    this.element.ariaLabel = view.title;
    draw(this.#header, html("h2", {}, view.title), html("small", {}, feed.answer && view.subtitle?.(feed.answer)), view.tools);
    const content = feed.error ? html("p", { class: "problem", role: "alert" }, feed.error.message) : feed.answer && view.body(feed, () => this.draw());
    draw(this.#body, content);
    const drills = view.drills.map((drill) => button(drill.label, () => scene.drill(drill), { class: "quiet" }));
    const asSql = button("Open as SQL", () => scene.openAsSql(view.sql), { class: "quiet", disabled: !view.sql && "" });
    draw(this.#footer, this.#badge(), html("span", { class: "gap" }), drills, asSql);
    this.#mark();
  }

  #badge() {
    const { answer, error, isStale, isBusy } = this.feed;
    if (error) return badge("cancelled", "Failed");
    if (answer?.stop === "time_limit" && (isBusy || this.scene.isMoving)) return badge("running", "First look");
    return answer && !isStale ? progress(answer) : badge("running", "Updating…");
  }

  #mark() {
    const { answer, answered, error, isStale } = this.feed;
    this.element.dataset.state = error ? "failed" : isStale || !answer ? "stale" : (answer.stop ?? "narrowing");
    this.element.dataset.sql = answered?.sql ?? "";
  }
}
