// The library leaves out `dsaEncoding`, and gives an ECDSA signature in DER. A signed token needs its two numbers raw.

import { createPublicKey, KeyObject, Sign, Verify } from "node:crypto";
import { define } from "./define.ts";

type Key = { key: KeyObject | string; dsaEncoding?: string };

const [SEQUENCE, INTEGER, LONG_LENGTH] = [0x30, 2, 0x81];

/** The length of each number, if the signature is to be raw. */
function rawLength(options: Key): number | undefined {
  if (options?.dsaEncoding !== "ieee-p1363") return undefined;
  const key = options.key instanceof KeyObject ? options.key : createPublicKey(options.key);
  const { x, kty } = key.export({ format: "jwk" });
  return kty === "EC" ? Buffer.from(x ?? "", "base64url").length : undefined;
}

function toRaw(der: Buffer, length: number): Buffer {
  const first = der[1] === LONG_LENGTH ? 3 : 2;
  const numberAt = (at: number): Buffer =>
    Buffer.concat([Buffer.alloc(length), der.subarray(at + 2, at + 2 + der[at + 1])]).subarray(-length);
  return Buffer.concat([numberAt(first), numberAt(first + 2 + der[first + 1])]);
}

function toDer(raw: Buffer, length: number): Buffer {
  const body = [raw.subarray(0, length), raw.subarray(length)].flatMap((number) => {
    const digits = [...number.subarray(number.findIndex(Boolean))];
    if (digits[0] > 0x7f) digits.unshift(0);
    return [INTEGER, digits.length, ...digits];
  });
  return Buffer.from([SEQUENCE, ...(body.length > 0x7f ? [LONG_LENGTH] : []), body.length, ...body]);
}

const [signInDer, verifyInDer] = [Sign.prototype.sign, Verify.prototype.verify];

function sign(this: Sign, key: Key, encoding?: BufferEncoding): Buffer | string {
  const length = rawLength(key);
  if (!length) return Reflect.apply(signInDer, this, [key, encoding]);
  const raw = toRaw(Buffer.from(Reflect.apply(signInDer, this, [key])), length);
  return encoding ? raw.toString(encoding) : raw;
}

function verify(this: Verify, key: Key, signature: Buffer | string, encoding?: BufferEncoding): boolean {
  const length = rawLength(key);
  if (!length) return Reflect.apply(verifyInDer, this, [key, signature, encoding]);
  const raw = typeof signature === "string" ? Buffer.from(signature, encoding) : Buffer.from(signature);
  return raw.length === 2 * length && Reflect.apply(verifyInDer, this, [key, toDer(raw, length)]);
}

define(Sign.prototype, { sign });
define(Verify.prototype, { verify });
