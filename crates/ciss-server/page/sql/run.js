// One run of a query, and the replay of its first rounds.

import { Outage, rounds } from "../api.js";

/** Rounds can come a millisecond apart, so the first few each stay up this long. The times shown are the real ones. */
const STEP_MS = 200;
const REPLAYED_ROUNDS = matchMedia("(prefers-reduced-motion)").matches ? 0 : 8;

export class Run {
  /** The answers of the rounds that have been shown. */
  shown = [];
  error = null;
  started = performance.now();
  #received = [];
  #isReading = true;
  #controller = new AbortController();
  #timer = setInterval(() => this.#step(), STEP_MS);

  /** Sends `request`. `onChange` is called whenever there is more to show. */
  constructor(request, onChange) {
    this.request = request;
    this.onChange = onChange;
    this.#read();
  }

  get answer() {
    return this.shown.at(-1);
  }

  get isActive() {
    return this.#isReading || this.shown.length < this.#received.length;
  }

  get wasCutOff() {
    return this.error instanceof Outage;
  }

  get isRefused() {
    return this.error !== null && !this.wasCutOff && !this.#controller.signal.aborted;
  }

  /** Ends the query, or else its replay. */
  stop() {
    if (this.#isReading) this.#controller.abort(new Error("Stopped before there was an answer."));
    else this.#showUpTo(this.#received.length);
  }

  abandon() {
    this.onChange = () => {};
    this.stop();
  }

  async #read() {
    try {
      for await (const answer of rounds(this.request, this.#controller.signal)) {
        this.#received.push(answer);
        if (this.shown.length === 0) this.#step();
      }
    } catch (error) {
      const last = this.#received.at(-1);
      // Every round's interval holds, so the latest one stands as the answer.
      if (last) last.stop ??= "cancelled";
      if (!(last && this.#controller.signal.aborted)) this.error = error;
    }
    this.#isReading = false;
    const isReplayed = REPLAYED_ROUNDS > 0 && !this.error && !this.#controller.signal.aborted;
    this.#showUpTo(isReplayed ? this.shown.length : this.#received.length);
  }

  #step() {
    this.#showUpTo(this.shown.length < REPLAYED_ROUNDS ? this.shown.length + 1 : this.#received.length);
  }

  #showUpTo(count) {
    this.shown = this.#received.slice(0, count);
    if (!this.isActive) clearInterval(this.#timer);
    this.onChange();
  }
}
