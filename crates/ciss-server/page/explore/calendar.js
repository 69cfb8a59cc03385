// Days, as text such as "2024-03-01", and the periods that they fall in.

const UNITS = {
  day: { days: 1 },
  week: { days: 7 },
  month: { months: 1 },
  quarter: { months: 3 },
  year: { months: 12 },
};
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
/** More columns than this are too thin to point at. */
const MOST_PERIODS = 130;

const dateOf = (day) => new Date(`${day}T00:00:00Z`);
const dayOf = (date) => date.toISOString().split("T")[0];
const daysSinceMonday = (date) => (date.getUTCDay() + 6) % 7;

export const today = () => dayOf(new Date());

/** Some browsers read 31 February as a day of March, so the date must also be written back the same. */
export const isDay = (text) =>
  typeof text === "string" && /^\d{4}-\d\d-\d\d$/.test(text) && Boolean(dateOf(text).toJSON()?.startsWith(text));

function moved(day, { days = 0, months = 0 }) {
  const date = dateOf(day);
  date.setUTCMonth(date.getUTCMonth() + months, date.getUTCDate() + days);
  return dayOf(date);
}

const dayBefore = (day) => moved(day, { days: -1 });

/** The first and last day of the period that holds `day`. Weeks begin on Monday, as in `date_trunc`. */
export function periodOf(day, unit) {
  const date = dateOf(day);
  const { months } = UNITS[unit];
  if (months) date.setUTCMonth(date.getUTCMonth() - (date.getUTCMonth() % months), 1);
  if (unit === "week") date.setUTCDate(date.getUTCDate() - daysSinceMonday(date));
  const from = dayOf(date);
  const next = moved(from, UNITS[unit]);
  return { from, to: dayBefore(next) };
}

const periodBefore = ({ from }, unit) => periodOf(dayBefore(from), unit);

/** The finest unit whose periods from `first` to `last` fit a chart, with those periods. Null if not even years do. */
export function periodsBetween(first, last) {
  for (const unit of Object.keys(UNITS)) {
    const periods = [periodOf(last, unit)];
    while (periods[0].from > first && periods.length <= MOST_PERIODS) periods.unshift(periodBefore(periods[0], unit));
    if (periods.length <= MOST_PERIODS) return { unit, periods };
  }
  return null;
}

/** For each unit from the longest down, the latest two whole periods from `first` to `last`, if there are two. */
export function latestPairs(first, last) {
  const pairs = Object.keys(UNITS).map((unit) => {
    const latest = periodOf(last, unit);
    const later = latest.to === last ? latest : periodBefore(latest, unit);
    return { unit, earlier: periodBefore(later, unit), later };
  });
  return pairs.filter(({ earlier }) => earlier.from >= first).reverse();
}

export function periodName(day, unit) {
  const [year, month, date] = day.split("-").map(Number);
  if (unit === "year") return String(year);
  if (unit === "quarter") return `Q${Math.ceil(month / 3)} ${year}`;
  const monthName = `${MONTHS[month - 1]} ${year}`;
  return unit === "month" ? monthName : `${date} ${monthName}`;
}

/** Days in a row, named in the longest unit that they fill. */
export function spanName({ from, to }) {
  const fills = (unit) => periodOf(from, unit).from === from && periodOf(to, unit).to === to;
  const unit = ["year", "quarter", "month", "day"].find(fills);
  return [...new Set([periodName(from, unit), periodName(to, unit)])].join(" to ");
}
