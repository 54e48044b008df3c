// `Intl.DateTimeFormat`, and the methods of `Date` that depend on the locale or the zone.

import native from "toolcell:native";
import { define } from "../define.ts";
import { COMPONENTS, datePattern, type HourCycle, patternsOf, STYLES, usualHourCycle } from "./date-pattern.ts";
import { choice, keyword, Locale, type Locales, resolve, unsupported, withKeywords } from "./locale.ts";

type Options = Intl.DateTimeFormatOptions;
type Part = { type: string; value: string };

const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };
/** The regions whose usual calendar is not the Gregorian one. */
const CALENDARS: Record<string, string> = { TH: "buddhist", IR: "persian", AF: "persian" };

const zoneSetting = (): string => process.env.TZ?.replace(/^:(.*\/zoneinfo\/)?/, "") ?? "UTC";
native.readZoneWith(zoneSetting);

function zoneOf(wanted: string | undefined): string {
  const name = native.zoneName(String(wanted ?? zoneSetting())) ?? (wanted === undefined ? "UTC" : undefined);
  if (!name) throw new RangeError(`Invalid time zone specified: ${wanted}`);
  return /^(Etc\/)?(UTC|GMT)$/.test(name) ? "UTC" : name;
}

/** Adds `defaults`, unless the options ask for one of the fields `enough` or for a style. */
function withDefaults(options: Options, enough: string[], defaults: object): Options {
  const given = ["dateStyle", "timeStyle", ...enough].some((name) => options[name as keyof Options] !== undefined);
  return given ? options : { ...options, ...defaults };
}

const DATE_FIELDS = ["weekday", ...Object.keys(DATE)];
const TIME_FIELDS = ["fractionalSecondDigits", ...Object.keys(TIME)];

export class DateTimeFormat {
  readonly #resolved: Options & { locale: string; timeZone: string };
  readonly #tag: string;
  readonly #pattern: string;

  constructor(locales?: Locales, given: Options = {}) {
    const options = withDefaults(given, [...DATE_FIELDS, ...TIME_FIELDS], DATE);
    const locale = resolve(locales);
    this.#tag = withKeywords(locale, options);
    const calendar = keyword(this.#tag, "ca") ?? CALENDARS[new Locale(locale).maximize().region ?? ""] ?? "gregory";
    if (calendar !== "gregory") throw unsupported(`the calendar ${calendar}`);
    if (options.dayPeriod) throw unsupported("the option dayPeriod");
    const chosen = Object.entries({ ...COMPONENTS, dateStyle: STYLES, timeStyle: STYLES })
      .map(([name, allowed]) => [name, choice(options, name, allowed)])
      .filter(([, value]) => value);
    const components: Options = Object.fromEntries(chosen);
    if ((components.dateStyle || components.timeStyle) && Object.keys(COMPONENTS).some((name) => name in components)) {
      throw new TypeError("Can't set option when dateStyle or timeStyle is used");
    }
    if (options.fractionalSecondDigits) components.fractionalSecondDigits = options.fractionalSecondDigits;
    const patterns = patternsOf(locale);
    const asked = keyword(this.#tag, "hc") as HourCycle | undefined;
    const usual = usualHourCycle(patterns);
    const twelve = locale.startsWith("ja") ? "h11" : "h12";
    const hourCycle = options.hour12 === undefined ? (asked ?? usual) : options.hour12 ? twelve : "h23";
    const clock = components.hour || components.timeStyle ? { hourCycle, hour12: /h1/.test(hourCycle) } : {};
    this.#pattern = datePattern(patterns, components, hourCycle);
    const numberingSystem = keyword(this.#tag, "nu") ?? "latn";
    this.#resolved = { locale, calendar, numberingSystem, timeZone: zoneOf(options.timeZone), ...clock, ...components };
  }

  formatToParts(date: Date | number = Date.now()): Part[] {
    const time = new Date(Number(date)).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    return native.formatDate(this.#tag, this.#pattern, time, this.#resolved.timeZone).flatMap(([type, value]) => {
      const [, second, point, fraction] = (type === "second" && value.match(/^(\p{Nd}+)(\P{Nd})(.+)$/u)) || [];
      const parts = second ? { second, literal: point, fractionalSecond: fraction } : { [type]: value };
      return Object.entries(parts).map(([type, value]) => ({ type, value }));
    });
  }

  /** V8 writes a plain space for CLDR's narrow one, which too many programs could not parse. */
  readonly format = (date?: Date | number): string =>
    this.formatToParts(date)
      .map(({ value }) => value.replaceAll("\u202f", " "))
      .join("");

  formatRange(): never {
    throw unsupported("ranges of dates");
  }

  resolvedOptions(): Options {
    return { ...this.#resolved };
  }
}

/** Making a formatter takes far longer than using it, and a program formats many dates alike. */
let last: { key: string; formatter: DateTimeFormat } | undefined;

function localeMethod(
  enough: string[],
  defaults: object,
): (this: Date, locales?: Locales, options?: Options) => string {
  return function (locales, given = {}) {
    if (Number.isNaN(this.getTime())) return "Invalid Date";
    const options = withDefaults(given, enough, defaults);
    const key = JSON.stringify([resolve(locales), options, zoneSetting()]);
    if (last?.key !== key) last = { key, formatter: new DateTimeFormat(locales, options) };
    return last.formatter.format(this);
  };
}

function withZoneName(method: () => string): (this: Date) => string {
  return function () {
    const text = method.call(this);
    if (Number.isNaN(this.getTime())) return text;
    const inRange = Math.min(Math.max(this.getTime(), 0), 2 ** 47);
    const name = native.formatDate(resolve(undefined), "zzzz", inRange, zoneOf(undefined));
    return `${text} (${name.map(([, value]) => value).join("")})`;
  };
}

const methods = {
  toLocaleString: localeMethod([...DATE_FIELDS, ...TIME_FIELDS], { ...DATE, ...TIME }),
  toLocaleDateString: localeMethod(DATE_FIELDS, DATE),
  toLocaleTimeString: localeMethod(TIME_FIELDS, TIME),
  toString: withZoneName(Date.prototype.toString),
  toTimeString: withZoneName(Date.prototype.toTimeString),
};
define(Date.prototype, methods, false);
