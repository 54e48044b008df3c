// The options of ECMA-402 that say how a number is rounded. Numbers, plurals and relative times share them.

import native from "toolcell:native";
import { choice } from "./locale.ts";

type Options = Intl.NumberFormatOptions;

const MODES = ["ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfExpand", "halfTrunc", "halfEven"];

function count(options: Options, name: keyof Options, least: number, most: number): number | undefined {
  if (options[name] === undefined) return undefined;
  const value = Number(options[name]);
  if (!(value >= least && value <= most)) throw new RangeError(`${name} value is out of range.`);
  return Math.floor(value);
}

/** The power of ten of a number's first digit. */
export function magnitudeOf(number: string): number {
  const [whole, fraction = ""] = native.roundNumber(number, 0, -1000, "trunc").replace("-", "").split(".");
  return whole === "0" ? (fraction ? -1 - fraction.search(/[1-9]/) : 0) : whole.length - 1;
}

export class Digits {
  readonly resolved: Options;
  readonly #stripsIntegers: boolean;
  /** A compact number with no such options is rounded to a whole number, but keeps two digits. */
  readonly #isCompact: boolean;

  constructor(options: Options, [usualLeast, usualMost]: number[], isCompact = false) {
    const [least, most] = [
      count(options, "minimumFractionDigits", 0, 100),
      count(options, "maximumFractionDigits", 0, 100),
    ];
    const significant = [
      count(options, "minimumSignificantDigits", 1, 21),
      count(options, "maximumSignificantDigits", 1, 21),
    ];
    if ((least ?? 0) > (most ?? 100)) throw new RangeError("maximumFractionDigits value is out of range.");
    const isSignificant = significant.some(Boolean);
    this.#isCompact = isCompact && !isSignificant && least === undefined && most === undefined;
    this.#stripsIntegers = options.trailingZeroDisplay === "stripIfInteger";
    this.resolved = {
      minimumIntegerDigits: count(options, "minimumIntegerDigits", 1, 21) ?? 1,
      ...(isSignificant
        ? { minimumSignificantDigits: significant[0] ?? 1, maximumSignificantDigits: significant[1] ?? 21 }
        : {
            minimumFractionDigits: least ?? Math.min(usualLeast, most ?? usualLeast),
            maximumFractionDigits: most ?? Math.max(usualMost, least ?? usualMost),
          }),
      roundingMode: (choice(options, "roundingMode", MODES) ?? "halfExpand") as Options["roundingMode"],
    };
  }

  /** Multiplies by ten to the power of `scale`, rounds, and pads with zeros. */
  round(number: string, scale = 0): string {
    const { maximumSignificantDigits: most, minimumSignificantDigits: least, ...rest } = this.resolved;
    const lastOf = (digits: number): number => magnitudeOf(number) + scale - digits + 1;
    const last = most ? lastOf(most) : this.#isCompact ? Math.min(0, lastOf(2)) : -(rest.maximumFractionDigits ?? 0);
    const rounded = native.roundNumber(number, scale, last, rest.roundingMode ?? "");
    const [, sign, whole, fraction = ""] = rounded.match(/^(-?)(\d+)\.?(\d+)?$/) ?? [];
    const wanted = least ? least - 1 - magnitudeOf(rounded) : (rest.minimumFractionDigits ?? 0);
    const padded = this.#stripsIntegers && !fraction ? "" : fraction.padEnd(wanted, "0");
    return `${sign}${whole.padStart(rest.minimumIntegerDigits ?? 1, "0")}${padded && `.${padded}`}`;
  }
}
