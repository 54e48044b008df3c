// What no cell can do. Each fails when it is used, in the way that Node reports a failure there, and says why.
//
// The library would imitate a shell and threads, and give results that the real ones do not.

import childProcess from "node:child_process";
import { EventEmitter } from "node:events";
import net from "node:net";
import { PassThrough } from "node:stream";
import tls from "node:tls";
import { promisify } from "node:util";
import threads from "node:worker_threads";
import { define } from "./define.ts";

export function refusal(what: string, code = "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM"): Error {
  return Object.assign(new Error(`${what} in toolcell's sandbox`), { code });
}

/** With this code, a program that can do without the command goes on as if it were not installed. */
function noProcess(command: unknown): Error {
  const error = refusal(`spawn ${command} ENOENT: no process can be started`, "ENOENT");
  return Object.assign(error, { errno: -2, syscall: `spawn ${command}`, path: command });
}

function spawn(command: unknown): EventEmitter {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const members = { stdin, stdout, stderr, stdio: [stdin, stdout, stderr], exitCode: -2, kill: (): boolean => false };
  const child = Object.assign(new EventEmitter(), members, { ref(): void {}, unref(): void {} });
  process.nextTick(() => {
    child.emit("error", noProcess(command));
    for (const stream of [stdout, stderr]) stream.end();
    child.emit("close", -2, null);
  });
  return child;
}

function exec(command: unknown, ...rest: unknown[]): EventEmitter {
  const callback = rest.find((it) => typeof it === "function");
  return spawn(command).on("error", (error) => callback?.(error, "", ""));
}
Object.assign(exec, { [promisify.custom]: (command: unknown) => Promise.reject(noProcess(command)) });

function execSync(command: unknown): never {
  throw noProcess(command);
}

function spawnSync(command: unknown): object {
  return { error: noProcess(command), status: null, signal: null, output: null, pid: 0, stdout: null, stderr: null };
}

define(childProcess, { spawn, fork: spawn, exec, execFile: exec, execSync, execFileSync: execSync, spawnSync });

export const NO_SOCKET = "only HTTP requests can be made, and no raw socket can be opened";

define(net.Socket.prototype, {
  connect(this: net.Socket): net.Socket {
    process.nextTick(() => this.destroy(refusal(NO_SOCKET, "EACCES")));
    return this;
  },
});
/** http2-wrapper, which got imports, makes one as it loads, to get at this class of Node's. */
class TLSSocket extends net.Socket {
  constructor() {
    super();
    define(this, { _handle: { _parentWrap: { constructor: net.Socket } } }, false);
  }
}
define(tls, { TLSSocket, connect: (): net.Socket => new net.Socket().connect(0) });
define(net.Server.prototype, {
  listen(this: net.Server): net.Server {
    process.nextTick(() => this.emit("error", refusal("no port can be listened on", "EACCES")));
    return this;
  },
});
define(threads, {
  Worker: class Worker extends EventEmitter {
    constructor() {
      super();
      throw refusal("no thread can be started");
    }
  },
});

/** Stands in for a native add-on. Packages take members out of one as they load, so only a call of it fails. */
export function nativeAddOn(name: string): unknown {
  const refuse = (): never => {
    throw refusal(`the native add-on ${name} cannot run`, "ERR_DLOPEN_FAILED");
  };
  const isProbe = (key: string | symbol): boolean => typeof key === "symbol" || key === "then" || key === "__esModule";
  return new Proxy(class {}, {
    get: (target, key, self) => (key in target || isProbe(key) ? Reflect.get(target, key, self) : nativeAddOn(name)),
    apply: refuse,
    construct: refuse,
  });
}
