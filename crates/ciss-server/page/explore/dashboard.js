// The cards on screen, and the order in which they are answered.

import { pause } from "../dom.js";
import { Card } from "./card.js";
import { EXACT, isHurried } from "./feed.js";

/** Exact work would take the processors from the estimates, so it waits for them, but no longer than this. */
const HEAD_START_MS = 400;

export class Dashboard {
  #cards = new Map();
  #turn = 0;

  constructor(element) {
    this.element = element;
  }

  show(views, scene, pace) {
    const cards = new Map(views.map(({ key }) => [key, this.#cards.get(key) ?? new Card()]));
    for (const [key, card] of this.#cards) {
      if (cards.has(key)) continue;
      card.feed.cancel();
      card.element.remove();
    }
    this.#cards = cards;
    for (const [place, view] of views.entries()) {
      const card = cards.get(view.key);
      card.show(view, scene);
      if (this.element.children[place] !== card.element)
        this.element.insertBefore(card.element, this.element.children[place] ?? null);
    }
    this.seek(pace);
  }

  async seek(pace) {
    const turn = ++this.#turn;
    const cards = [...this.#cards.values()].filter(({ view }) => view.sql);
    const estimates = new Map();
    for (const card of cards) if (!card.view.isListing) estimates.set(card, card.feed.seek(pace));
    if (isHurried(pace)) return;
    await Promise.race([Promise.all(estimates.values()), pause(HEAD_START_MS)]);
    const finish = async (card) => {
      await estimates.get(card);
      if (turn === this.#turn) card.feed.seek(EXACT);
    };
    cards.filter(({ view }) => view.isListing || view.isConfirmed).forEach(finish);
  }
}
