// The three standard streams, as streams and as the descriptors of `node:fs`.

import fs from "node:fs";
import { Readable, Writable } from "node:stream";
import native from "toolcell:native";
import { define } from "./define.ts";
import { guarded, settle } from "./ticks.ts";

/** Calls `take` with the next bytes, or with none at their end. The wait keeps the process alive, as in Node. */
export function onInput(take: (bytes?: Uint8Array) => void): void {
  native.stdinArrives().then(() => {
    const bytes = native.readStdin(false);
    if (bytes?.length === 0) return onInput(take);
    guarded(() => take(bytes));
    settle();
  });
}

/** No read begins before the program asks for input. */
const stdin = new Readable({
  read(): void {
    onInput((bytes) => this.push(bytes ? Buffer.from(bytes.buffer) : null));
  },
});

function output(fd: 1 | 2): Writable {
  const stream = new Writable({
    decodeStrings: false,
    write(chunk: string | Buffer, encoding, done): void {
      if (typeof chunk !== "string") native.write(fd, chunk);
      else native.write(fd, /^utf-?8$/i.test(encoding) ? chunk : Buffer.from(chunk, encoding));
      done();
    },
  });
  return Object.assign(stream, { fd });
}

const itself = (): Readable => stdin;
define(process, {
  stdin: Object.assign(stdin, { fd: 0, ref: itself, unref: itself }),
  stdout: output(1),
  stderr: output(2),
});

type Data = string | NodeJS.ArrayBufferView;

/** It takes the arguments of `fs.writeSync`. Loggers such as pino write to these descriptors themselves. */
function writeSync(fd: 1 | 2, data: Data, offset?: unknown, length?: unknown): number {
  const all = typeof data === "string" ? Buffer.from(data) : Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  const start = typeof data !== "string" && typeof offset === "number" ? offset : 0;
  const bytes = all.subarray(start, typeof length === "number" ? start + length : undefined);
  native.write(fd, bytes);
  return bytes.length;
}

function write(fd: 1 | 2, data: Data, ...rest: unknown[]): void {
  process.nextTick(rest.at(-1) as () => void, null, writeSync(fd, data, ...rest), data);
}

const forOutput = {
  write,
  writeSync,
  writeFileSync: (fd: 1 | 2, data: Data): void => void writeSync(fd, data),
  appendFileSync: (fd: 1 | 2, data: Data): void => void writeSync(fd, data),
  // Nothing is buffered, so there is nothing to flush.
  fsync: (_: 1 | 2, done: () => void): void => process.nextTick(done, null),
  fsyncSync(): void {},
};
for (const [name, replacement] of Object.entries(forOutput)) {
  const forFiles = Reflect.get(fs, name);
  const apply = (_: unknown, self: unknown, args: unknown[]): unknown =>
    Reflect.apply(args[0] === 1 || args[0] === 2 ? replacement : forFiles, self, args);
  define(fs, { [name]: new Proxy(forFiles, { apply }) });
}
