// `Intl`, on ICU4X. The library's own writes every locale as en-US. What has no data here throws.

import native from "toolcell:native";
import { define } from "../define.ts";
import { DateTimeFormat } from "./date-time-format.ts";
import { canonical, Locale, type Locales, supportedLocalesOf, unsupported } from "./locale.ts";
import { NumberFormat } from "./number-format.ts";
import { Collator, ListFormat, PluralRules, RelativeTimeFormat } from "./text.ts";

/** The library's segmenter knows graphemes, which do not depend on the locale, and nothing else. */
class Segmenter extends Intl.Segmenter {
  readonly #granularity: string;

  constructor(_?: Locales, options: Intl.SegmenterOptions = {}) {
    super();
    this.#granularity = options.granularity ?? "grapheme";
  }

  segment(text: string): Intl.Segments {
    if (this.#granularity !== "grapheme") throw unsupported(`segments of a ${this.#granularity}`);
    return super.segment(text);
  }
}

class DisplayNames {
  of(): never {
    throw unsupported("the names of languages, regions and currencies");
  }
}

function supportedValuesOf(key: string): string[] {
  if (key !== "timeZone") throw unsupported(`the list of each ${key}`);
  return native
    .zoneNames()
    .filter((name) => /^[A-Z]\w+\//.test(name) && !/^(Etc|US|Canada|Brazil|Chile|Mexico)\//.test(name))
    .sort();
}

const formatters = {
  Collator,
  DateTimeFormat,
  DisplayNames,
  ListFormat,
  NumberFormat,
  PluralRules,
  RelativeTimeFormat,
  Segmenter,
};
const intl = { [Symbol.toStringTag]: "Intl" };
for (const [name, formatter] of Object.entries(formatters)) {
  define(formatter, { supportedLocalesOf }, false);
  Object.defineProperty(formatter.prototype, Symbol.toStringTag, { value: `Intl.${name}` });
  // The oldest three are also called without `new`.
  define(
    intl,
    { [name]: new Proxy(formatter, { apply: (target, _, args) => Reflect.construct(target, args) }) },
    false,
  );
}
define(intl, { Locale, getCanonicalLocales: canonical, supportedValuesOf }, false);
define(globalThis, { Intl: intl }, false);
