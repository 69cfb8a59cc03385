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

/** An estimate and its spread, from the `shown` digits that the server gives for one with finite bounds. */
export function plusMinus(cell, shown) {
  if (shown) return [grouped(shown.estimate), `± ${grouped(shown.margin)}`];
  return [grouped(cell.estimate ?? "?"), `from ${grouped(cell.low ?? "−∞")} to ${grouped(cell.high ?? "∞")}`];
}

/** The margin as a share of the estimate, where that says something. */
export function relativeMargin(range) {
  const share = margin(range) / Math.abs(range.value);
  return share > 0 && share < 10 ? `±${percent(share)}` : "";
}
