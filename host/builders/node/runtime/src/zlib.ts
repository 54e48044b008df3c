// The library's unpacking streams end without an error when their input is damaged or cut short.
//
// Its one-step functions do check. So a stream remembers its input, and has it checked at the end.

import zlib from "node:zlib";
import { define } from "./define.ts";

type Unpacker = zlib.Gunzip & { _finishFlush: number };

const inputs = new WeakMap<Unpacker, Buffer[]>();

for (const name of ["Gunzip", "Unzip", "Inflate", "InflateRaw"] as const) {
  const prototype = Reflect.get(zlib, name).prototype as Unpacker;
  const check = Reflect.get(zlib, `${name[0].toLowerCase()}${name.slice(1)}Sync`) as typeof zlib.gunzipSync;
  const { _transform, _flush } = prototype;
  const members = {
    _transform(this: Unpacker, ...args: Parameters<typeof _transform>): void {
      if (!inputs.has(this)) inputs.set(this, []);
      inputs.get(this)?.push(Buffer.from(args[0]));
      _transform.apply(this, args);
    },
    _flush(this: Unpacker, done: (error?: Error | null) => void): void {
      const input = Buffer.concat(inputs.get(this) ?? []);
      inputs.delete(this);
      try {
        if (input.length > 0) check(input, { finishFlush: this._finishFlush });
      } catch (error) {
        done(error as Error);
        return;
      }
      _flush.call(this, done);
    },
  };
  define(prototype, members, false);
}
