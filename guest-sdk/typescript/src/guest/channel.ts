// The messages to and from toolcell, on the standard streams. docs/architecture.md describes them.

import type { Json } from "../host.ts";
import { runtime } from "./runtime.ts";

export interface Request {
  id: number;
  method: string;
  params: Json;
}

interface Reply {
  id: number;
  result?: Json;
  error?: { message: string; kind?: string };
}

/** toolcell has answered a request with an error. */
export class Refusal extends Error {
  kind = "failed";
}

const NEWLINE = 10;
/** A tool may replace these. */
const { parse, stringify } = JSON;
const awaited = new Map<number, (reply: Reply) => void>();
let [lastId, unread] = [0, [] as Uint8Array[]];
let handle: (request: Request) => void;
/** This is the first line of the input. It tells a message from what the tool prints. */
let mark = "";

export function sendText(json: string): void {
  runtime.write(1, `${mark}${json}\n`);
}

export function notify(method: string, params: Json): void {
  sendText(stringify({ method: `notifications/${method}`, params }));
}

export function listen(handler: (request: Request) => void): void {
  handle = handler;
  const onBytes = (bytes?: Uint8Array): void => {
    take(bytes);
    runtime.onInput(onBytes);
  };
  runtime.onInput(onBytes);
}

export async function request(method: string, params: Json): Promise<Json> {
  return resultOf(await new Promise<Reply>((resolve) => send(method, params, resolve)));
}

/** No other code runs meanwhile, as with any synchronous function. */
export function requestSync(method: string, params: Json): Json {
  const replies: Reply[] = [];
  send(method, params, (reply) => replies.push(reply));
  while (replies.length === 0) take(runtime.readStdin(true));
  return resultOf(replies[0]);
}

function send(method: string, params: Json, onReply: (reply: Reply) => void): void {
  const json = stringify({ id: ++lastId, method: `toolcell/${method}`, params });
  awaited.set(lastId, onReply);
  sendText(json);
}

function resultOf({ result, error }: Reply): Json {
  if (error) throw Object.assign(new Refusal(error.message), error.kind && { kind: error.kind });
  return result as Json;
}

function take(bytes?: Uint8Array): void {
  if (!bytes) process.exit(0);
  let start = 0;
  for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
    const line = Buffer.concat([...unread, bytes.subarray(start, end)]).toString();
    [unread, start] = [[], end + 1];
    if (mark) receive(parse(line));
    else mark = line;
  }
  if (start < bytes.length) unread.push(bytes.subarray(start));
}

function receive(message: Request | Reply): void {
  if (!("method" in message)) {
    awaited.get(message.id)?.(message);
    awaited.delete(message.id);
  } else if (message.method === "ping") {
    sendText(stringify({ id: message.id, result: {} }));
  } else {
    // A handler may be in the middle of a synchronous request.
    Promise.resolve(message).then(handle);
  }
}
