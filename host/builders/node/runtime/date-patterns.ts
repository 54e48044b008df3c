// Takes the patterns for dates and times out of CLDR's data.
//
// ICU4X has the names of months and zones, but only a few patterns for each locale. With those, `de` would give
// 05.01.2026 where Node gives 5.1.2026.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { DatePatterns } from "./src/intl/date-pattern.ts";

const STYLES = ["full", "long", "medium", "short"];
/** The skeletons that the options of `Intl.DateTimeFormat` can ask for. */
const WANTED = /^[GyMEdhHms]+v?$/;

/** Each locale's patterns as JSON, which is parsed on first use. Locales with the same ones name the first of them. */
export function datePatterns(packages: string): Record<string, string> {
  const main = join(packages, "cldr-dates-full/main");
  const [byLocale, firstWith] = [{} as Record<string, string>, new Map<string, string>()];
  for (const locale of readdirSync(main).sort()) {
    const file = JSON.parse(readFileSync(join(main, locale, "ca-gregorian.json"), "utf8"));
    const calendar = file.main[locale].dates.calendars.gregorian;
    // A pattern that names its own digits is an object.
    const text = (pattern: string | { _value: string }): string =>
      typeof pattern === "string" ? pattern : pattern._value;
    const styles = (formats: Record<string, string>): string[] => STYLES.map((style) => text(formats[style]));
    const available = Object.entries<string>(calendar.dateTimeFormats.availableFormats);
    const patterns: DatePatterns = {
      date: styles(calendar.dateFormats),
      time: styles(calendar.timeFormats),
      both: styles(calendar["dateTimeFormats-atTime"].standard),
      skeletons: Object.fromEntries(available.filter(([key]) => WANTED.test(key)).map(([key, it]) => [key, text(it)])),
    };
    const json = JSON.stringify(patterns);
    byLocale[locale] = firstWith.get(json) ?? json;
    if (!firstWith.has(json)) firstWith.set(json, locale);
  }
  return byLocale;
}
