// The library takes a request's timeout and never fires it.

import { ClientRequest, type IncomingMessage } from "node:http";
import { define } from "./define.ts";

const timers = new WeakMap<ClientRequest, NodeJS.Timeout>();

/** The time starts anew with each piece of the response, as a socket's does. */
function watch(request: ClientRequest, response: IncomingMessage): void {
  const { push } = response;
  timers.get(request)?.refresh();
  response.push = (chunk, encoding): boolean => {
    timers.get(request)?.[chunk === null ? "close" : "refresh"]();
    return push.call(response, chunk, encoding);
  };
}

function setRequestTimeout(this: ClientRequest, delay: number, callback?: () => void): ClientRequest {
  if (!timers.has(this)) {
    this.prependOnceListener("response", (response) => watch(this, response));
    this.once("close", () => this.destroyed && timers.get(this)?.close());
  }
  timers.get(this)?.close();
  const timer = setTimeout(() => this.destroyed || this.emit("timeout"), delay).unref();
  timers.set(this, delay > 0 ? timer : timer.close());
  return callback ? this.once("timeout", callback) : this;
}

define(ClientRequest.prototype, { setTimeout: setRequestTimeout }, false);
