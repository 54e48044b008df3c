// The three standard streams, as streams.

import { Readable, Writable } from "node:stream";
import native from "toolcell:native";
import { define } from "./define.ts";

/** A read that waits keeps the process alive, as in Node. None begins before the program asks for input. */
const stdin = new Readable({
  read(): void {
    native.readStdin().then((bytes) => this.push(bytes ? Buffer.from(bytes.buffer) : null));
  },
});

function output(fd: 1 | 2): Writable {
  const stream = new Writable({
    decodeStrings: false,
    write(chunk: string | Buffer, encoding, done): void {
      if (typeof chunk !== "string") native.write(fd, chunk);
      else native.write(fd, /^utf-?8$/i.test(encoding) ? chunk.toWellFormed() : Buffer.from(chunk, encoding));
      done();
    },
  });
  return Object.assign(stream, { fd });
}

const itself = (): Readable => stdin;
define(process, { stdin: Object.assign(stdin, { fd: 0, ref: itself, unref: itself }), stdout: output(1), stderr: output(2) });
