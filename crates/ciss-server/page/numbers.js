// Numbers without false digits.

/** A number as the server wrote it. */
export class Digits {
  constructor(text) {
    this.text = text;
  }
  valueOf() {
    return Number(this.text);
  }
  toString() {
    return this.text;
  }
}

export const isEstimate = (cell) => cell !== null && typeof cell === "object" && "low" in cell;

/** A cell as floats, or null if it is not a number. */
export function interval(cell) {
  if (cell instanceof Digits) return { value: +cell, low: +cell, high: +cell };
  if (!isEstimate(cell)) return null;
  return { value: +(cell.estimate ?? NaN), low: +(cell.low ?? -Infinity), high: +(cell.high ?? Infinity) };
}

export const margin = ({ value, low, high }) => Math.max(value - low, high - value);

export const grouped = (number) => String(number).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

export const compact = (number, digits = 3) =>
  (number + 0).toLocaleString("en", { notation: "compact", maximumSignificantDigits: digits });

export const percent = (share) => share.toLocaleString("en", { style: "percent", maximumSignificantDigits: 2 });

export const duration = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 2 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** An estimate to its margin's second digit, and the margin, rounded up so that the two hold the whole interval. */
export function plusMinus(cell) {
  const range = interval(cell);
  if (!Number.isFinite(margin(range))) {
    return [grouped(cell.estimate ?? "?"), `from ${grouped(cell.low ?? "−∞")} to ${grouped(cell.high ?? "∞")}`];
  }
  const finest = Math.floor(Math.log10(Math.abs(range.value) || 1)) - 14;
  const isWhole = !/[.e]/i.test(`${cell.estimate}${cell.low}${cell.high}`);
  const power = Math.max(Math.floor(Math.log10(margin(range))) - 1, finest, isWhole ? 0 : -100);
  const step = 10 ** power;
  const shown = Math.round(range.value / step);
  const steps = Math.ceil(margin({ value: shown, low: range.low / step, high: range.high / step }) - 1e-9);
  const text = (count) => grouped(power < 0 ? (count * step).toFixed(-power) : BigInt(count) * 10n ** BigInt(power));
  return [text(shown), `± ${text(steps)}`];
}

/** The margin as a share of the estimate, where that says something. */
export function relativeMargin(range) {
  const share = margin(range) / Math.abs(range.value);
  return share > 0 && share < 10 ? `±${percent(share)}` : "";
}
