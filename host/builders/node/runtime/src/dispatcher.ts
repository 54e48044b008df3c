// Carries undici's requests, and so those of `fetch`, over `node:http`, which hands them to the host.

import http from "node:http";
import { NO_SOCKET, refusal } from "./unsupported.ts";

type Pairs = [string, string][];

interface Request {
  origin?: string | URL;
  path: string;
  method: string;
  query?: Record<string, string | string[]>;
  headers?: Record<string, unknown> | string[] | Iterable<[string, unknown]> | null;
  body?: unknown;
  upgrade?: string | null;
  maxRedirections?: number;
}

/** undici 5 and 6 call these. undici 7 has other names for the same steps. */
interface Handler {
  onConnect(abort: (reason?: Error) => void): void;
  onResponseStarted?(): void;
  onHeaders(status: number, headers: Buffer[], resume: () => void, text: string): boolean | undefined;
  onData(chunk: Buffer): boolean | undefined;
  onComplete(trailers: Buffer[]): void;
  onError(error: Error): void;
}

type NewHandler = Record<string, ((...args: unknown[]) => void) | undefined>;

function adapted(handler: NewHandler): Handler {
  let [onAbort, onResume] = [(_?: Error): void => {}, (): void => {}];
  const controller = {
    paused: false,
    aborted: false,
    pause: (): void => void Object.assign(controller, { paused: true }),
    resume(): void {
      controller.paused = false;
      onResume();
    },
    abort(reason?: Error): void {
      Object.assign(controller, { aborted: true, reason });
      onAbort(reason);
    },
  };
  const call = (name: string, ...args: unknown[]): boolean => {
    handler[name]?.(controller, ...args);
    return !controller.paused;
  };
  return {
    onConnect(abort): void {
      onAbort = abort;
      call("onRequestStart", {});
    },
    onHeaders(status, raw, resume, text): boolean {
      onResume = resume;
      const groups = Object.entries(Object.groupBy(pairsOf(raw.map(String)), ([name]) => name.toLowerCase()));
      const values = groups.map(([name, all = []]) => [name, all.length > 1 ? all.map((it) => it[1]) : all[0][1]]);
      return call("onResponseStart", status, Object.fromEntries(values), text);
    },
    onData: (chunk) => call("onResponseData", chunk),
    onComplete: () => call("onResponseEnd", {}),
    onError: (error) => call("onResponseError", error),
  };
}

function pairsOf(headers: Request["headers"]): Pairs {
  const isFlat = Array.isArray(headers) && typeof headers[0] === "string";
  if (isFlat) return headers.flatMap((name, at): Pairs => (at % 2 ? [] : [[name, String(headers[at + 1])]]));
  const entries = headers && Symbol.iterator in headers ? [...headers] : Object.entries(headers ?? {});
  return (entries as [string, unknown][]).flatMap(([name, value]) =>
    [value ?? []].flat().map((one): [string, string] => [name, String(one)]),
  );
}

/** A form brings its content type, with the boundary, and that goes into `headers`. */
async function bytesOf(body: unknown, headers: Pairs): Promise<Buffer | undefined> {
  if (body === undefined || body === null) return undefined;
  if (typeof body === "string") return Buffer.from(body);
  if (Symbol.asyncIterator in (body as object) || Array.isArray(body)) {
    return Buffer.concat(await Array.fromAsync(body as AsyncIterable<Buffer>, (chunk) => Buffer.from(chunk)));
  }
  if (Object.prototype.toString.call(body) === "[object FormData]") {
    const form = new FormData();
    for (const [name, value] of body as FormData) form.append(name, value);
    body = form;
  }
  const encoded = new Response(body as FormData);
  const type = encoded.headers.get("content-type");
  if (type && !headers.some(([name]) => /^content-type$/i.test(name))) headers.push(["content-type", type]);
  return Buffer.from(await encoded.arrayBuffer());
}

function respond(url: URL, method: string, headers: Pairs, body: Buffer | undefined, signal: AbortSignal) {
  const sent = headers.filter(([name]) => !/^(content-length|connection|host)$/i.test(name));
  if (body || /^P/.test(method)) sent.push(["content-length", String(body?.length ?? 0)]);
  return new Promise<http.IncomingMessage>((resolve, reject) => {
    signal.throwIfAborted();
    const request = http.request(url, { method, headers: sent.flat() }, resolve).on("error", reject);
    signal.addEventListener("abort", () => request.destroy());
    request.end(body);
  });
}

async function exchange(request: Request, handler: Handler, signal: AbortSignal): Promise<void> {
  if (request.upgrade || request.method === "CONNECT") throw refusal(NO_SOCKET, "EACCES");
  let url = new URL(new URL(request.origin ?? "").origin + request.path);
  for (const [name, value] of pairsOf(request.query)) url.searchParams.append(name, value);
  let [method, headers] = [request.method, pairsOf(request.headers)];
  let body = await bytesOf(request.body, headers);
  let response = await respond(url, method, headers, body, signal);
  for (let left = request.maxRedirections ?? 0; left > 0; left--) {
    const { statusCode = 0, headers: received } = response;
    if (![301, 302, 303, 307, 308].includes(statusCode) || !received.location) break;
    response.destroy();
    const next = new URL(received.location, url);
    if (next.origin !== url.origin) headers = headers.filter(([name]) => !/^(authorization|cookie)$/i.test(name));
    if (statusCode === 303 && method !== "HEAD") [method, body] = ["GET", undefined];
    url = next;
    response = await respond(url, method, headers, body, signal);
  }
  signal.throwIfAborted();
  handler.onResponseStarted?.();
  const raw = response.rawHeaders.map((text) => Buffer.from(text, "latin1"));
  let resumed = Promise.withResolvers<void>();
  const waitIf = async (isPaused: boolean): Promise<void> => {
    if (isPaused) await resumed.promise;
    resumed = Promise.withResolvers();
    signal.throwIfAborted();
  };
  signal.addEventListener("abort", () => resumed.resolve());
  const status = response.statusCode ?? 0;
  await waitIf(handler.onHeaders(status, raw, () => resumed.resolve(), response.statusMessage ?? "") === false);
  for await (const chunk of response) await waitIf(handler.onData(chunk) === false);
  handler.onComplete([]);
}

function dispatch(request: Request, given: Handler | NewHandler): void {
  const handler = "onRequestStart" in given ? adapted(given as NewHandler) : (given as Handler);
  const aborter = new AbortController();
  let hasFailed = false;
  const fail = (error: Error): void => {
    if (hasFailed) return;
    hasFailed = true;
    aborter.abort(error);
    handler.onError(error);
  };
  handler.onConnect((reason) => fail(reason ?? new DOMException("The operation was aborted.", "AbortError")));
  exchange(request, handler, aborter.signal).catch(fail);
}

/** Gives the class that stands for an Agent, a Pool or a Client. Proxies and TLS are the host's business. */
export function dispatcherOn(Base: new () => object): unknown {
  return class Dispatcher extends Base {
    readonly #origin: string | URL | undefined;
    readonly #maxRedirections: number | undefined;

    constructor(first?: string | URL | { maxRedirections?: number }) {
      super();
      if (typeof first === "string" || first instanceof URL) this.#origin = first;
      else this.#maxRedirections = first?.maxRedirections;
    }

    dispatch(request: Request, handler: Handler): boolean {
      const { origin = this.#origin, maxRedirections = this.#maxRedirections } = request;
      dispatch({ ...request, origin, maxRedirections }, handler);
      return true;
    }

    async close(callback?: unknown): Promise<void> {
      if (typeof callback === "function") process.nextTick(callback, null, null);
    }

    destroy(...args: unknown[]): Promise<void> {
      return this.close(args.at(-1));
    }
  };
}
