// The order of strings, plurals, lists and relative times.

import native from "toolcell:native";
import { define } from "../define.ts";
import { Digits } from "./digits.ts";
import { choice, keyword, type Locales, resolve, unsupported, withKeywords } from "./locale.ts";
import { decimal } from "./number-format.ts";

const WIDTHS = ["long", "short", "narrow"] as const;

export class Collator {
  readonly #resolved: object;
  readonly compare: (left: unknown, right: unknown) => number;

  constructor(locales?: Locales, options: Intl.CollatorOptions = {}) {
    const locale = resolve(locales);
    const tag = withKeywords(locale, {
      ...options,
      numeric: options.numeric === undefined ? undefined : !!options.numeric,
    });
    const sensitivity = choice(options, "sensitivity", ["base", "accent", "case", "variant"]) ?? "variant";
    const ignorePunctuation = Boolean(options.ignorePunctuation);
    const how = `${tag} ${sensitivity} ${ignorePunctuation}`;
    this.compare = (left, right) => native.compare(how, String(left), String(right));
    this.#resolved = {
      ...{ locale, usage: options.usage ?? "sort", sensitivity, ignorePunctuation },
      ...{ collation: keyword(tag, "co") ?? "default", numeric: keyword(tag, "kn") === "true" },
      caseFirst: keyword(tag, "kf") ?? "false",
    };
  }

  resolvedOptions(): object {
    return { ...this.#resolved };
  }
}

export class PluralRules {
  readonly #locale: string;
  readonly #isOrdinal: boolean;
  readonly #digits: Digits;

  constructor(locales?: Locales, options: Intl.PluralRulesOptions = {}) {
    this.#locale = resolve(locales);
    this.#isOrdinal = choice(options, "type", ["cardinal", "ordinal"]) === "ordinal";
    this.#digits = new Digits(options, [0, 3]);
  }

  select(number: number): string {
    if (!Number.isFinite(Number(number))) return "other";
    return native.pluralCategory(this.#locale, this.#isOrdinal, this.#digits.round(decimal(number)));
  }

  resolvedOptions(): object {
    const pluralCategories = native.pluralCategories(this.#locale, this.#isOrdinal).sort();
    const type = this.#isOrdinal ? "ordinal" : "cardinal";
    return { locale: this.#locale, type, ...this.#digits.resolved, pluralCategories };
  }
}

export class ListFormat {
  readonly #resolved: { locale: string; type: string; style: string };

  constructor(locales?: Locales, options: Intl.ListFormatOptions = {}) {
    const type = choice(options, "type", ["conjunction", "disjunction", "unit"]) ?? "conjunction";
    this.#resolved = { locale: resolve(locales), type, style: choice(options, "style", WIDTHS) ?? "long" };
  }

  formatToParts(items: Iterable<string> = []): { type: string; value: string }[] {
    const { locale, type, style } = this.#resolved;
    return native.formatList(locale, type, style, [...items]).map(([type, value]) => ({ type, value }));
  }

  format(items?: Iterable<string>): string {
    return this.formatToParts(items).reduce((text, part) => text + part.value, "");
  }

  resolvedOptions(): object {
    return { ...this.#resolved };
  }
}

export class RelativeTimeFormat {
  readonly #resolved: { locale: string; style: string; numeric: string };

  constructor(locales?: Locales, options: Intl.RelativeTimeFormatOptions = {}) {
    const numeric = choice(options, "numeric", ["always", "auto"]) ?? "always";
    this.#resolved = { locale: resolve(locales), style: choice(options, "style", WIDTHS) ?? "long", numeric };
  }

  format(value: number, unit: string): string {
    const { locale, style, numeric } = this.#resolved;
    const form = `${style} ${String(unit).replace(/s$/, "")}`;
    return native.formatRelativeTime(locale, form, numeric === "auto", new Digits({}, [0, 3]).round(decimal(value)));
  }

  formatToParts(): never {
    throw unsupported("the parts of a relative time");
  }

  resolvedOptions(): object {
    return { ...this.#resolved };
  }
}

/** A sort compares many strings with the same options. */
let last: { key: string; collator: Collator } | undefined;

function localeCompare(this: string, other: unknown, locales?: Locales, options?: Intl.CollatorOptions): number {
  const key = locales === undefined && options === undefined ? "" : JSON.stringify([String(locales), options]);
  if (last?.key !== key) last = { key, collator: new Collator(locales, options) };
  return last.collator.compare(this, other);
}

/** Turkish and Azerbaijani have a dotted and a dotless i in both cases. */
function inCase(convert: (this: string) => string, turkic: Record<string, string>): (locales?: Locales) => string {
  return function (this: string, locales) {
    const isTurkic = /^(tr|az)\b/.test(resolve(locales));
    return convert.call(isTurkic ? this.replace(/[iIİ]/g, (letter) => turkic[letter] ?? letter) : this);
  };
}

const toLocaleUpperCase = inCase(String.prototype.toUpperCase, { i: "İ" });
const toLocaleLowerCase = inCase(String.prototype.toLowerCase, { I: "ı", İ: "i" });
define(String.prototype, { localeCompare, toLocaleUpperCase, toLocaleLowerCase }, false);
