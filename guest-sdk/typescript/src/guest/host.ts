// toolcell, through the component's imports.

import * as call from "toolcell:mcp/call@1.1.0";
import * as caller from "toolcell:mcp/caller@1.1.0";
import * as calls from "toolcell:mcp/calls@1.1.0";
import { resourceUpdated } from "toolcell:mcp/changes@1.1.0";
import { isNew } from "toolcell:mcp/instance@1.1.0";
import { increment } from "wasi:keyvalue/atomics@0.2.0-draft";
import { type Bucket, open } from "wasi:keyvalue/store@0.2.0-draft";
import { CallError, type Host } from "../host.ts";

/** Each is opened once, since its handle lives as long as the instance. */
const buckets = new Map<string, Bucket>();

function inBucket<T>(name: string, work: (bucket: Bucket) => T): T {
  try {
    const bucket = buckets.get(name) ?? open(name);
    buckets.set(name, bucket);
    return work(bucket);
  } catch (error) {
    const cause = (error as { payload?: { val?: string } }).payload;
    throw cause ? new Error(cause.val ?? "the key-value store is not granted") : error;
  }
}

function parsed<T>(request: () => string): T {
  try {
    return JSON.parse(request());
  } catch (error) {
    const cause = (error as { payload?: { kind: string; message: string } }).payload;
    throw cause ? new CallError(cause.kind, cause.message) : error;
  }
}

export const toolcell: Host = {
  progress: (done, total, message) => call.progress(done, total, message),
  log: (level, data) => call.log(level, JSON.stringify(data ?? null)),
  resourceUpdated: (uri) => resourceUpdated(uri),
  meta: () => JSON.parse(call.meta()),
  caller: () => caller.name(),
  timeLeft: () => caller.timeLeft(),
  isNew: () => isNew(),
  listTools: () => parsed(() => calls.listTools()),
  callTool: (name, args) => parsed(() => calls.callTool(name, JSON.stringify(args))),
  answer: (key) => JSON.parse(call.answer(key) ?? "null") ?? undefined,
  canAsk: (kind) => call.canAsk(kind),
  get: (name, key) => inBucket(name, (bucket) => bucket.get(key)),
  put: (name, key, value) => inBucket(name, (bucket) => (value ? bucket.set(key, value) : bucket.delete(key))),
  increment: (name, key, delta) => Number(inBucket(name, (bucket) => increment(bucket, key, BigInt(delta)))),
  keys: (name) =>
    inBucket(name, (bucket) => {
      const pages = [bucket.listKeys(undefined)];
      for (let next = pages[0].cursor; next !== undefined; next = pages[pages.length - 1].cursor) {
        pages.push(bucket.listKeys(next));
      }
      return pages.flatMap((page) => page.keys);
    }),
};
