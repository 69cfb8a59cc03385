// The frame of one view: its title, its state and its buttons.
//
// A view has a `key`, a `kind`, a `title`, its `sql` (null until that is known) and `body(feed)`. It has the `drills`
// that list its rows, and may have `tools`, a `subtitle(answer)` and a `selection` that it draws.
// One that `isListing` is always exact and comes last. One that `isConfirmed` is estimated, and then made exact.

import { button, draw, flag, html, problem, setAttributes } from "../dom.js";
import { badge, progress } from "../marks.js";
import { Feed } from "./feed.js";
import { drawNextFrame, drawNow, drawWithAnswers, isDue } from "./frames.js";

export class Card {
  feed = new Feed(() => drawNextFrame(this.#drawing));
  element = document.createElement("section");
  #drawing = () => this.#draw();

  /**
   * Takes the view as it now is.
   * While the pointer moves, only a new selection, answer or badge is worth drawing.
   */
  show(view, scene) {
    const isSame = JSON.stringify(view.selection) === JSON.stringify(this.view?.selection);
    const wasStale = this.feed.isStale;
    this.view = view;
    this.scene = scene;
    this.feed.want({ sql: view.sql, edition: scene.edition });
    const isLeftBehind = !wasStale && this.feed.isStale && !this.#isFollowing();
    this.#mark();
    if (!scene.isMoving) drawNow(this.#drawing);
    else if (!isSame || isLeftBehind) drawWithAnswers(this.#drawing);
  }

  #draw() {
    const { view, scene, feed, element } = this;
    const content = feed.error ? problem(feed.error.message) : feed.answer && view.body(feed, this.#drawing);
    const drills = view.drills.map((drill) => button(drill.label, () => scene.drill(drill), { class: "quiet" }));
    const asSql = button("Open as SQL", () => scene.openAsSql(view.sql), { class: "quiet", disabled: flag(!view.sql) });
    const subtitle = feed.answer && view.subtitle?.(feed.answer);
    draw(
      element,
      html("header", {}, html("h2", {}, view.title), html("small", {}, subtitle), view.tools),
      html("div", { class: "body" }, content),
      html("footer", {}, this.#badge(), html("span", { class: "gap" }), drills, asSql),
    );
    setAttributes(element, {
      class: `card view ${view.kind}`,
      "aria-label": view.title,
      "data-sql": feed.answered?.sql,
    });
    this.#mark();
  }

  /** Whether it keeps up with a moving pointer. Its badge then holds still, though its answers come and go. */
  #isFollowing() {
    return this.scene.isMoving && this.feed.isKeepingUp;
  }

  #badge() {
    const { answer, error, isStale } = this.feed;
    if (error) return badge("cancelled", "Failed");
    if (this.#isFollowing()) return badge("running", "First look");
    return answer && !isStale ? progress(answer) : badge("running", "Updating…");
  }

  #state() {
    const { answer, error, isStale } = this.feed;
    if (error) return "failed";
    if (this.#isFollowing()) return "following";
    if (isStale || !answer || isDue(this.#drawing)) return "stale";
    return answer.stop ?? "narrowing";
  }

  #mark() {
    setAttributes(this.element, { "data-state": this.#state() });
  }
}
