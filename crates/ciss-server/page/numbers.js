// Writing numbers, and sizing them for charts.
// Estimates and margins are never rounded here: they come with their digits.

export const grouped = (number) => String(number).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

export const clamped = (value, least, most) => Math.min(Math.max(value, least), most);

/** The power of ten of a positive number's first digit. */
export const exponentOf = (size) => Math.floor(Math.log10(size));

const shortFormats = { compact: [], scientific: [] };

/** A number short enough for an axis, such as 1.5M, or 2E27 where there is no such letter. */
export function compact(number, digits = 3) {
  const size = Math.abs(number);
  const notation = size >= 1e15 || (size > 0 && size < 1e-4) ? "scientific" : "compact";
  shortFormats[notation][digits] ??= new Intl.NumberFormat("en", { notation, maximumSignificantDigits: digits });
  // Adding zero turns -0 into 0.
  return shortFormats[notation][digits].format(number + 0);
}

export const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;

export function duration(ms) {
  if (ms < 1000) return `${ms.toFixed(ms < 10 ? 2 : 0)} ms`;
  return `${(ms / 1000).toFixed(1)} s`;
}

export const listed = (words) => new Intl.ListFormat("en-GB").format(words);
