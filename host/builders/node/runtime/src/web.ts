// The web's globals that Node has and the library lacks. `fetch` is undici's, as in Node.

import { Blob, File } from "node:buffer";
import { Duplex } from "node:stream";
import zlib from "node:zlib";
import { define } from "./define.ts";

type Format = "gzip" | "deflate" | "deflate-raw";

function streamOf(makers: Record<Format, () => Duplex>): unknown {
  return class {
    constructor(format: Format) {
      if (!Object.hasOwn(makers, format)) throw new TypeError(`The argument 'format' is invalid. Received '${format}'`);
      Object.assign(this, Duplex.toWeb(makers[format]()));
    }
  };
}

// undici uses these of Node's, which are hardly documented.
define(performance, { markResourceTiming(): void {} }, false);
for (const encoding of ["utf8", "latin1", "ascii", "base64", "base64url", "hex", "ucs2"] as const) {
  const slice = function (this: Buffer, start?: number, end?: number): string {
    return this.toString(encoding, start, end);
  };
  define(Buffer.prototype, { [`${encoding}Slice`]: slice }, false);
}

// The library's versions of these know only Node's own streams, and undici asks them about the body of a response.
type WebStream = { _state: string; _disturbed: boolean };
const forWebStreams = {
  isReadable: (stream: WebStream): boolean => stream._state === "readable",
  isErrored: (stream: WebStream): boolean => stream._state === "errored",
  isDisturbed: (stream: WebStream): boolean => stream._disturbed,
};
const streams = require("node:stream");
for (const [name, forWeb] of Object.entries(forWebStreams)) {
  const forNode = streams[name];
  define(streams, { [name]: (stream: WebStream) => (stream instanceof ReadableStream ? forWeb : forNode)(stream) });
}

define(globalThis, { Blob, File }, false);
const { fetch, FormData, Headers, Request, Response, MessageEvent, WebSocket } = require("undici/index-fetch.js");
define(globalThis, { fetch, navigator: { userAgent: "Node.js/22", platform: "linux", hardwareConcurrency: 1 } });
define(
  globalThis,
  {
    ...{ FormData, Headers, Request, Response, MessageEvent, WebSocket },
    CompressionStream: streamOf({
      gzip: zlib.createGzip,
      deflate: zlib.createDeflate,
      "deflate-raw": zlib.createDeflateRaw,
    }),
    DecompressionStream: streamOf({
      gzip: zlib.createGunzip,
      deflate: zlib.createInflate,
      "deflate-raw": zlib.createInflateRaw,
    }),
  },
  false,
);
define(AbortSignal, {
  timeout(delay: number): AbortSignal {
    const aborter = new AbortController();
    const reason = (): Error => new DOMException("The operation was aborted due to timeout", "TimeoutError");
    setTimeout(() => aborter.abort(reason()), delay).unref();
    return aborter.signal;
  },
});
// Packages take these for the marks of a browser or of a CommonJS file.
for (const name of ["self", "require"]) Reflect.deleteProperty(globalThis, name);
Reflect.deleteProperty(Buffer, "TYPED_ARRAY_SUPPORT");
