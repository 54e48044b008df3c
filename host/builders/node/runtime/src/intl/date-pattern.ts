// Chooses the CLDR pattern for the options of `Intl.DateTimeFormat`, by the rules of Unicode's report 35, part 4.

import native from "toolcell:native";
import { KNOWN } from "./locale.ts";

/** Each list has the full, long, medium and short form. */
export interface DatePatterns {
  date: string[];
  time: string[];
  /** How a date, `{1}`, and a time, `{0}`, are joined. */
  both: string[];
  skeletons: Record<string, string>;
}

type Options = Intl.DateTimeFormatOptions;
export type HourCycle = NonNullable<Options["hourCycle"]>;

export const STYLES = ["full", "long", "medium", "short"] as const;
const NUMBER = { numeric: 1, "2-digit": 2 };
const NAME = { short: 3, long: 4, narrow: 5 };
const HOUR_LETTERS = { h11: "K", h12: "h", h23: "H", h24: "k" };
const ZONES = {
  short: "z",
  long: "zzzz",
  shortOffset: "O",
  longOffset: "OOOO",
  shortGeneric: "v",
  longGeneric: "vvvv",
};
/** A quoted text, or a field. */
const TOKEN = /'[^']*'|([a-zA-Z])\1*/g;
/** The letters that are forms of another one's field. */
const FAMILIES: Record<string, string> = { L: "M", c: "E", e: "E", K: "h", k: "H", z: "v", O: "v", Y: "y" };

export const COMPONENTS = {
  weekday: Object.keys(NAME),
  era: Object.keys(NAME),
  year: Object.keys(NUMBER),
  month: Object.keys({ ...NUMBER, ...NAME }),
  day: Object.keys(NUMBER),
  hour: Object.keys(NUMBER),
  minute: Object.keys(NUMBER),
  second: Object.keys(NUMBER),
  timeZoneName: Object.keys(ZONES),
};

const parsed = new Map<string, DatePatterns>();

export function patternsOf(tag: string): DatePatterns {
  const locale = native.localeFallbacks(tag).find((it) => it in KNOWN) ?? "en";
  const patterns = parsed.get(locale) ?? JSON.parse(KNOWN[KNOWN[locale]] ?? KNOWN[locale]);
  parsed.set(locale, patterns);
  return patterns;
}

function fieldsOf(pattern: string): Map<string, string> {
  const fields = [...pattern.matchAll(TOKEN)].filter(([, letter]) => letter);
  return new Map(fields.map(([field, letter]) => [FAMILIES[letter] ?? letter, field]));
}

export function usualHourCycle(patterns: DatePatterns): HourCycle {
  return fieldsOf(patterns.time[3]).has("h") ? "h12" : "h23";
}

function isName(field: string): boolean {
  return /^[GEc]/.test(field) || (/^[ML]/.test(field) && field.length >= 3);
}

/** The pattern whose skeleton has just these fields, in the nearest widths. */
function nearest(patterns: DatePatterns, wanted: Map<string, string>): [Map<string, string>, string] | undefined {
  let best: [Map<string, string>, string] | undefined;
  let least = Infinity;
  for (const [skeleton, pattern] of Object.entries(patterns.skeletons)) {
    const fields = fieldsOf(skeleton);
    let distance = fields.size === wanted.size ? 0 : Infinity;
    for (const [family, field] of wanted) {
      const has = fields.get(family);
      // Narrow names are nearest to short ones.
      const width = (it: string): number => (it.length === 5 ? 2.5 : it.length);
      distance += has ? (isName(has) === isName(field) ? Math.abs(width(has) - width(field)) : 100) : Infinity;
    }
    if (distance < least) [best, least] = [[fields, pattern], distance];
  }
  return best;
}

/** The pattern for the date's fields, or for the time's. A field that no pattern has beside the others is appended. */
function patternFor(patterns: DatePatterns, fields: string[]): string {
  const wanted = fieldsOf(fields.join(""));
  const found = nearest(patterns, wanted);
  if (!found) {
    const odd = fields.find((field) => /^[zvOGE]/.test(field)) ?? fields.at(-1);
    const others = fields.filter((field) => field !== odd);
    return others.length ? `${patternFor(patterns, others)} ${odd}` : (odd ?? "");
  }
  const [skeleton, pattern] = found;
  return pattern.replace(TOKEN, (field, letter) => {
    const family = FAMILIES[letter] ?? letter;
    const asked = wanted.get(family);
    if (!asked) return field;
    if (family === "v") return asked;
    const isAsInSkeleton = skeleton.get(family)?.length === asked.length;
    const keepsWidth = isAsInSkeleton || isName(field) !== isName(asked) || /[ms]/.test(family);
    const width = keepsWidth ? field.length : asked.length;
    return /[hH]/.test(family) ? asked[0].repeat(width) : letter.repeat(width);
  });
}

function join(glue: string, date: string, time: string): string {
  return date && time ? glue.replace("{1}", () => date).replace("{0}", () => time) : date || time;
}

function byStyles(patterns: DatePatterns, { dateStyle, timeStyle }: Options, cycle: HourCycle): string {
  const place = dateStyle ? STYLES.indexOf(dateStyle) : 3;
  let time = timeStyle ? patterns.time[STYLES.indexOf(timeStyle)] : "";
  if (time && cycle !== usualHourCycle(patterns)) {
    const others = [...fieldsOf(time).values()].filter((field) => /^[msz]/.test(field));
    time = patternFor(patterns, [HOUR_LETTERS[cycle], ...others]);
  }
  return join(patterns.both[place], dateStyle ? patterns.date[place] : "", time);
}

export function datePattern(patterns: DatePatterns, options: Options, cycle: HourCycle): string {
  if (options.dateStyle || options.timeStyle) return byStyles(patterns, options, cycle);
  const field = (letter: string, width: keyof typeof NUMBER | keyof typeof NAME | undefined): string[] =>
    width ? [letter.repeat(width === "short" && letter !== "M" ? 1 : { ...NUMBER, ...NAME }[width])] : [];
  const {
    era,
    year,
    month,
    weekday,
    day,
    hour,
    minute,
    second,
    fractionalSecondDigits: digits,
    timeZoneName,
  } = options;
  const date = [field("G", era), field("y", year), field("M", month), field("E", weekday), field("d", day)].flat();
  const zone = timeZoneName ? [ZONES[timeZoneName]] : [];
  const clock = [field(HOUR_LETTERS[cycle], hour), field("m", minute), field("s", second), zone].flat();
  let time = patternFor(patterns, clock);
  if (digits) time = time.replace(/s+(?=[^']*('[^']*'[^']*)*$)/, `$&.${"S".repeat(digits)}`);
  const place = month === "long" ? (weekday ? 0 : 1) : month === "short" ? 2 : 3;
  return join(patterns.both[place], patternFor(patterns, date), time);
}
