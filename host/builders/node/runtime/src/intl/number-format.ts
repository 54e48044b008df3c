// `Intl.NumberFormat`, and `toLocaleString` of numbers.

import native from "toolcell:native";
import { define } from "../define.ts";
import { Digits, magnitudeOf } from "./digits.ts";
import { choice, keyword, type Locales, resolve, unsupported, withKeywords } from "./locale.ts";

type Options = Intl.NumberFormatOptions;
type Part = { type: string; value: string };
type Numeric = number | bigint | string;

/** What stands before the first digit, and after the last. */
const AFFIXES = /^(\P{Nd}*)(?:.*\p{Nd}(\P{Nd}*))?$/su;
const AFFIX_PIECES = /[-−]|\+|[\s()\p{Cf}]+|[^-−+\s()\p{Cf}]+/gu;

/** A number as decimal text, which keeps all the digits of a bigint and the sign of a zero. */
export function decimal(value: Numeric): string {
  if (typeof value === "bigint" || /^-?\d+(\.\d+)?$/.test(typeof value === "string" ? value : "")) return String(value);
  return Object.is(Number(value), -0) ? "-0" : String(Number(value));
}

export class NumberFormat {
  readonly #resolved: Options & { locale: string };
  readonly #tag: string;
  readonly #digits: Digits;

  constructor(locales?: Locales, options: Options = {}) {
    const locale = resolve(locales);
    this.#tag = withKeywords(locale, { numberingSystem: options.numberingSystem });
    const style = choice(options, "style", ["decimal", "percent", "currency", "unit"]) ?? "decimal";
    const notation = choice(options, "notation", ["standard", "compact", "scientific", "engineering"]) ?? "standard";
    const isCompact = notation === "compact";
    if (style === "unit") throw unsupported("units");
    if (notation !== "standard" && !(isCompact && style !== "percent")) throw unsupported(`the notation ${notation}`);
    if ((options.roundingIncrement ?? 1) !== 1 || (options.roundingPriority ?? "auto") !== "auto") {
      throw unsupported("the options roundingIncrement and roundingPriority");
    }
    const currency = style === "currency" ? currencyOptions(options, isCompact) : {};
    const sample = currency.currency && native.formatInStyle("en", "1", "code", currency.currency);
    const cents = sample?.split(".")[1]?.length ?? 0;
    const usual = isCompact || style === "percent" ? [0, 0] : sample ? [cents, cents] : [0, 3];
    this.#digits = new Digits(options, usual, isCompact);
    const grouping = options.useGrouping === true ? "always" : (options.useGrouping ?? (isCompact ? "min2" : "auto"));
    this.#resolved = {
      ...{ locale, numberingSystem: keyword(this.#tag, "nu") ?? "latn", style, ...currency, ...this.#digits.resolved },
      ...{ useGrouping: grouping || false, notation },
      ...(isCompact && { compactDisplay: choice(options, "compactDisplay", ["short", "long"]) ?? "short" }),
      signDisplay: choice(options, "signDisplay", ["auto", "always", "never", "exceptZero", "negative"]) ?? "auto",
    };
  }

  /** Rounding can carry a number over to the next suffix, as with 999,999. */
  #compact(number: string): [rounded: string, exponent: number] {
    const exponentOf = (magnitude: number): number =>
      native.compactExponent(this.#tag, magnitude, this.#resolved.compactDisplay === "long");
    const first = exponentOf(magnitudeOf(number));
    const exponent = exponentOf(magnitudeOf(this.#digits.round(number, -first)) + first);
    return [this.#digits.round(number, -exponent), exponent];
  }

  #sign(rounded: string): string {
    const [isNegative, isZero] = [rounded.startsWith("-"), !/[1-9I]/.test(rounded)];
    const { signDisplay } = this.#resolved;
    if (signDisplay === "never" || (isZero && (signDisplay === "exceptZero" || signDisplay === "negative"))) return "";
    return isNegative ? "-" : signDisplay === "always" || signDisplay === "exceptZero" ? "+" : "";
  }

  /** A number of this sign and size with its affixes, whose digits may be rounded otherwise. */
  #sample(sign: string, size: string, exponent: number): string {
    const { style, currency, currencyDisplay, currencySign, compactDisplay } = this.#resolved;
    const write = (number: string, form: string, detail = ""): string =>
      native.formatInStyle(this.#tag, sign + number, form, detail);
    if (currency && compactDisplay)
      return write(native.roundNumber(size, exponent, -9, ""), "compact symbol", currency);
    if (currency) return write(size, currencyDisplay + (currencySign === "accounting" ? " accounting" : ""), currency);
    if (compactDisplay) return write(size, compactDisplay, String(exponent));
    if (style === "percent") return write(size, style);
    return native.formatDigits(this.#tag, `${sign}1`, "").reduce((text, [, value]) => text + value, "");
  }

  formatToParts(value: Numeric): Part[] {
    const { style, compactDisplay, useGrouping } = this.#resolved;
    const number = decimal(value);
    const word = number === "NaN" ? ["nan", "NaN"] : number.endsWith("Infinity") ? ["infinity", "∞"] : undefined;
    const [rounded, exponent] = word
      ? [number, 0]
      : compactDisplay
        ? this.#compact(number)
        : [this.#digits.round(number, style === "percent" ? 2 : 0), 0];
    const [sign, size] = [this.#sign(rounded), word ? "1" : rounded.replace("-", "")];
    const digits = word ? [word] : native.formatDigits(this.#tag, size, String(useGrouping));
    const parts = digits.map(([type, value]) => ({ type, value }));
    if (!sign && style === "decimal" && !exponent) return parts;
    const [, before, after] = this.#sample(sign, size, exponent).match(AFFIXES) ?? [];
    const symbol = { percent: "percentSign", currency: "currency" }[style as string] ?? "compact";
    const pieces = (affix: string): Part[] =>
      (affix.match(AFFIX_PIECES) ?? []).map((value) => {
        const type = /[-−]/.test(value) ? "minusSign" : value === "+" ? "plusSign" : symbol;
        return { type: /[\s()\p{Cf}]/u.test(value) ? "literal" : type, value };
      });
    // Some languages have a word with no digit, such as "mille".
    return after === undefined ? pieces(before) : [...pieces(before), ...parts, ...pieces(after)];
  }

  readonly format = (value: Numeric): string => this.formatToParts(value).reduce((text, part) => text + part.value, "");

  formatRange(): never {
    throw unsupported("ranges of numbers");
  }

  resolvedOptions(): Options {
    return { ...this.#resolved };
  }
}

function currencyOptions(options: Options, isCompact: boolean): Options {
  if (options.currency === undefined) throw new TypeError("Currency code is required with currency style.");
  if (!/^[a-z]{3}$/i.test(options.currency)) throw new RangeError(`Invalid currency code : ${options.currency}`);
  const currencyDisplay = choice(options, "currencyDisplay", ["symbol", "narrowSymbol", "code", "name"]) ?? "symbol";
  if (currencyDisplay === "name" || (isCompact && currencyDisplay !== "symbol")) {
    throw unsupported(`the currencyDisplay ${currencyDisplay}`);
  }
  const currencySign = choice(options, "currencySign", ["standard", "accounting"]) ?? "standard";
  return { currency: options.currency.toUpperCase(), currencyDisplay, currencySign };
}

function localized(this: number | bigint, locales?: Locales, options?: Options): string {
  return new NumberFormat(locales, options).format(this.valueOf());
}

for (const { prototype } of [Number, BigInt]) define(prototype, { toLocaleString: localized }, false);
