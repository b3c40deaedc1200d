// Reads a date as people write it. What could be two days is refused.

const CLOCK = String.raw`(?:(?:T|,? )(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d:?\d\d)?)?`;
const YEAR_FIRST = new RegExp(String.raw`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)${CLOCK}$`, "i");

const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /i;
const DAY = String.raw`(?<day>\d\d?)(?:st|nd|rd|th|er)?`;
const MONTH = String.raw`(?<month>\p{L}{3,})\.?`;
const GAP = "(?: (?:of|de) |[.,]? |[-/.])";
/** The last is how Excel shows, and saves, a date that was typed with the name of its month. */
const NAMED_MONTHS = [
  String.raw`${DAY}${GAP}?${MONTH}${GAP}?(?<year>\d{4})`,
  String.raw`${MONTH}${GAP}${DAY}${GAP}(?<year>\d{4})`,
  String.raw`(?<year>\d{4})${GAP}${MONTH}${GAP}${DAY}`,
  String.raw`${DAY}-${MONTH}-(?<year>\d\d)`,
].map((pattern) => new RegExp(String.raw`^${pattern}(?!\d)`, "iu"));

const LANGUAGES = ["en", "de", "fr", "es", "it", "nl"];
let monthNames: string[][] | undefined;

/** The month whose name begins like this, if there is only one. */
function monthNamed(name: string): number | undefined {
  if (!monthNames) {
    const formats = LANGUAGES.flatMap((language) =>
      (["long", "short"] as const).map((month) => new Intl.DateTimeFormat(language, { month, timeZone: "UTC" })),
    );
    monthNames = Array.from({ length: 12 }, (_, index) =>
      formats.map((format) => format.format(Date.UTC(2001, index)).toLowerCase()),
    );
  }
  const start = name.toLowerCase().replace(/^mrz$/, "märz");
  const [month, other] = monthNames.flatMap((names, index) =>
    names.some((known) => known.startsWith(start)) ? index + 1 : [],
  );
  return other === undefined ? month : undefined;
}

function withYearFirst(text: string): string {
  for (const pattern of NAMED_MONTHS) {
    const { year = "", month = "", day } = pattern.exec(text)?.groups ?? {};
    if (day) return text.replace(pattern, `${year.padStart(4, "20")}-${monthNamed(month)}-${day}`);
  }
  return text.replace(/^(\d\d?)([-./])(\d\d?)\2(\d{4})/, (whole, first, mark, second, year) => {
    // With points, the day comes first everywhere. Otherwise only a number over 12 tells.
    if (mark === "." || Number(first) > 12 || Number(first) === Number(second)) return `${year}-${second}-${first}`;
    return Number(second) > 12 ? `${year}-${first}-${second}` : whole;
  });
}

/** A day means its start, and a time without a zone is in UTC. */
export function time(text: string): string {
  const ordered = withYearFirst(text.normalize().replace(/\s+/g, " ").replace(WEEKDAY, ""));
  const [, year, month = "", day = "", hour = "0", minute = "00", second = "00", half, zone = "Z"] =
    YEAR_FIRST.exec(ordered) ?? [];
  const date = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`;
  const hours = half && Number(hour) <= 12 ? (Number(hour) % 12) + (/pm/i.test(half) ? 12 : 0) : hour;
  const clock = `${String(hours).padStart(2, "0")}:${minute}:${second}${zone.replace(/z|utc|gmt/i, "Z")}`;
  const atMs = Date.parse(`${date}T${clock}`);
  // Date.parse takes the 30th of February for a day in March.
  if (Number.isNaN(atMs) || !new Date(date).toISOString().startsWith(date))
    throw new RangeError(`"${text}" is not a date, or could be two. Write it like 2027-03-01 or 1 Mar 2027.`);
  return new Date(atMs).toISOString();
}
