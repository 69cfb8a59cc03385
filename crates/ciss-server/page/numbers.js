// Writing numbers. Estimates and margins are never rounded here: they come with their digits.

export const grouped = (number) => String(number).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

const shortFormats = { compact: [], scientific: [] };

/** A number short enough for an axis, such as 1.5M, or 2E27 where there is no such letter. */
export function compact(number, digits = 3) {
  const size = Math.abs(number);
  const notation = size >= 1e15 || (size > 0 && size < 1e-4) ? "scientific" : "compact";
  shortFormats[notation][digits] ??= new Intl.NumberFormat("en", { notation, maximumSignificantDigits: digits });
  return shortFormats[notation][digits].format(number + 0);
}

export const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;

export const duration = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 2 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`);

export const listed = (words) => new Intl.ListFormat("en-GB").format(words);
