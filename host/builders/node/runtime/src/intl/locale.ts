// Which locale a formatter uses, and `Intl.Locale`.

import native from "toolcell:native";

export type Locales = string | Locale | readonly (string | Locale)[] | undefined;

/** CLDR's locales are the keys. `date-pattern.ts` reads the values. */
export const KNOWN: Record<string, string> = JSON.parse(DATE_PATTERNS);

const KEYWORDS = {
  calendar: "ca",
  collation: "co",
  hourCycle: "hc",
  caseFirst: "kf",
  numeric: "kn",
  numberingSystem: "nu",
};

export function canonical(locales: Locales): string[] {
  return [...new Set([locales ?? []].flat().map((tag) => native.localeForms(String(tag))[0]))];
}

export function supportedLocalesOf(locales: Locales): string[] {
  return canonical(locales).filter((tag) => native.localeFallbacks(tag).some((it) => it in KNOWN));
}

const resolved = new Map<string, string>();

/** The first of `locales` that has data, or else the one that the variables name. */
export function resolve(locales: Locales): string {
  const { LC_ALL, LC_MESSAGES, LANG } = locales === undefined ? process.env : ({} as NodeJS.ProcessEnv);
  const own = (LC_ALL || LC_MESSAGES || LANG)?.match(/^[a-z]{2,3}(_[A-Z]{2})?(?=$|[.@])/)?.[0].replace("_", "-");
  const key = String(locales ?? own ?? "en-US");
  const tag = resolved.get(key) ?? supportedLocalesOf(locales ?? key)[0] ?? (locales ? resolve(undefined) : "en-US");
  if (resolved.size < 1000) resolved.set(key, tag);
  return tag;
}

export function keyword(tag: string, key: string): string | undefined {
  const value = tag.match(new RegExp(`-u(?:-\\w{2,8})*?-${key}((?:-\\w{3,8})*)(?:-\\w{1,2}\\b|$)`))?.[1];
  return value === undefined ? undefined : value.slice(1) || "true";
}

/** The tag with those of `options` that a tag can carry. */
export function withKeywords(tag: string, options: object): string {
  const given = options as Record<string, unknown>;
  const pairs = Object.entries(KEYWORDS).map(([name, key]) => [key, given[name] ?? keyword(tag, key)]);
  const keywords = pairs.filter(([, value]) => value !== undefined).flat();
  return native.localeForms([tag.split("-u-")[0], ...(keywords.length ? ["u", ...keywords] : [])].join("-"))[0];
}

/** Gives the option's value, which must be one of `allowed`. */
export function choice<T extends string>(options: object, name: string, allowed: readonly T[]): T | undefined {
  const value = (options as Record<string, unknown>)[name];
  if (value === undefined || allowed.includes(String(value) as T))
    return value === undefined ? value : (String(value) as T);
  throw new RangeError(`Value ${value} out of range for Intl options property ${name}`);
}

export function unsupported(what: string): RangeError {
  return new RangeError(`Intl has no data for ${what} in toolcell's sandbox`);
}

export class Locale {
  readonly #tag: string;
  readonly baseName: string;
  readonly language: string;
  readonly script: string | undefined;
  readonly region: string | undefined;

  constructor(tag: string | Locale, options: Intl.LocaleOptions = {}) {
    const [, language, script, region, rest] =
      canonical(tag)[0].match(/^([a-z]+)(?:-([A-Z][a-z]{3}))?(?:-([A-Z]{2}|\d{3})\b)?(.*)$/) ?? [];
    this.language = options.language ?? language;
    this.script = options.script ?? script;
    this.region = options.region ?? region;
    this.#tag = withKeywords([this.language, this.script, this.region].filter(Boolean).join("-") + rest, options);
    this.baseName = this.#tag.split("-u-")[0];
    for (const [name, key] of Object.entries(KEYWORDS)) {
      const value = keyword(this.#tag, key);
      Object.defineProperty(this, name, { value: name === "numeric" ? value === "true" : value });
    }
  }

  maximize(): Locale {
    return new Locale(native.localeForms(this.#tag)[1]);
  }

  minimize(): Locale {
    return new Locale(native.localeForms(this.#tag)[2]);
  }

  toString(): string {
    return this.#tag;
  }
}
