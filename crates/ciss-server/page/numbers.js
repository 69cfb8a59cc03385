// Writing numbers. Estimates and margins are never rounded here: they come with their digits.

export const grouped = (number) => String(number).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

const compactFormats = [];

export function compact(number, digits = 3) {
  compactFormats[digits] ??= new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: digits });
  return compactFormats[digits].format(number + 0);
}

export const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;

export const duration = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 2 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`);

export const listed = (words) => new Intl.ListFormat("en-GB").format(words);
