// The answers of one view, as its query changes.

import { Outage, ask, rounds } from "../api.js";
import { askSoon } from "../batch.js";

/** A query that ends sooner shows only its last answer, since its rounds would flicker. */
const QUIET_MS = 150;
/** A view that overruns its time limit by so much is asked for alone, or it would hold up the others. */
const SLOW_MS = 60;

/** How an answer is sought: within a time limit, to a tolerance, or with no options at all. */
export const EXACT = {};
export const isHurried = (pace) => "time_limit" in pace;

export class Feed {
  /** The latest answer, and the question that it is for. It stays while the next is sought. */
  answer = null;
  answered = null;
  /** The last estimate that an exact answer took the place of. */
  estimate = null;
  error = null;
  #wanted = null;
  #job = null;
  /** What the last answer under a time limit took. */
  #hurriedMs = 0;

  constructor(onChange) {
    this.onChange = onChange;
  }

  get isStale() {
    return !this.#isWanted(this.answered);
  }

  get isBusy() {
    return Boolean(this.#job && !this.#job.isDone);
  }

  /** Whether it is asked in a hurry, and has been keeping up. */
  get isKeepingUp() {
    return this.#job !== null && isHurried(this.#job.pace) && this.#hurriedMs <= SLOW_MS;
  }

  /** Sets the question, `{sql, edition}`. Work on another is cancelled, unless its time limit ends it anyway. */
  want(question) {
    this.#wanted = question;
    if (!this.#job || this.#isWanted(this.#job.question)) return;
    this.error = null;
    if (!isHurried(this.#job.pace)) this.cancel();
  }

  /** Seeks the answer at this pace, unless one as good is there or on its way. */
  async seek(pace) {
    const job = this.#job;
    if (job && this.#isWanted(job.question) && this.#suffices(job, pace)) return job.ended;
    // Cancelling at every move of the pointer would leave nothing to draw, so the latest question waits its turn.
    if (this.isBusy && isHurried(job.pace) && isHurried(pace)) {
      job.next = pace;
      return;
    }
    this.cancel();
    const started = { question: this.#wanted, pace, controller: new AbortController() };
    this.#job = started;
    started.ended = this.#work(started);
    return started.ended;
  }

  cancel() {
    if (this.isBusy) this.#job.controller.abort();
    this.#job = null;
  }

  #isWanted(question) {
    return question?.sql === this.#wanted?.sql && question?.edition === this.#wanted?.edition;
  }

  #suffices(job, pace) {
    const isExact = job.pace === EXACT || (!this.isStale && this.answer.stop === "exact");
    return isExact || isHurried(pace) || JSON.stringify(job.pace) === JSON.stringify(pace);
  }

  async #work(job) {
    const { signal } = job.controller;
    const request = { sql: job.question.sql, ...job.pace };
    const quietUntil = performance.now() + QUIET_MS;
    const askOnce = this.#hurriedMs > SLOW_MS ? ask : askSoon;
    try {
      const answers = isHurried(job.pace) ? [askOnce(request, signal)] : rounds(request, signal);
      for await (const answer of answers) {
        signal.throwIfAborted();
        const isNarrower = this.isStale || answer.rows_read > this.answer.rows_read;
        job.isDone = answer.stop !== null;
        if (job.isDone || (isNarrower && performance.now() > quietUntil)) this.#accept(job, answer);
      }
    } catch (error) {
      if (signal.aborted) return;
      job.isDone = true;
      // After an outage the same question is asked again. A hurried one that has no estimate is answered at rest.
      if (error instanceof Outage) this.#job = null;
      else if (isHurried(job.pace)) this.#hurriedMs = Infinity;
      else this.error = error;
      this.onChange();
    }
    if (job.next && job === this.#job) this.seek(job.next);
  }

  #accept({ question, pace }, answer) {
    this.estimate = pace === EXACT && !this.isStale ? this.answer : null;
    if (isHurried(pace)) this.#hurriedMs = answer.elapsed_ms;
    // To the reader, an answer that was cut short in a hurry is one round of the answer at rest.
    this.answer = isHurried(pace) && answer.stop === "time_limit" ? { ...answer, stop: null } : answer;
    this.answered = question;
    this.error = null;
    this.onChange();
  }
}
