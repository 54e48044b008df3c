// AsyncLocalStorage and AsyncResource. A callback runs with the stores that were current when it was registered.

import hooks from "node:async_hooks";
import native from "toolcell:native";
import { define } from "./define.ts";

type Context = ReadonlyMap<object, unknown> | undefined;
type Callback = (this: unknown, ...args: never[]) => unknown;

let current: Context;

function within<T>(context: Context, work: () => T): T {
  const outer = current;
  current = context;
  try {
    return work();
  } finally {
    current = outer;
  }
}

let isInUse = false;

/** Gives the callback itself until a program uses an AsyncLocalStorage, so that other programs pay nothing. */
export function bound<T extends Callback | undefined>(callback: T): T {
  if (!isInUse || !callback) return callback;
  const context = current;
  return function (this: unknown, ...args: never[]): unknown {
    return within(context, () => callback.apply(this, args));
  } as T;
}

class AsyncLocalStorage<T> {
  static bind = bound;

  static snapshot(): Callback {
    return bound((callback: Callback, ...args: never[]) => callback(...args));
  }

  constructor() {
    if (!isInUse) native.bindReactionsWith(bound);
    isInUse = true;
  }

  getStore(): T | undefined {
    return current?.get(this) as T | undefined;
  }

  run(store: T | undefined, callback: Callback, ...args: never[]): unknown {
    return within(new Map(current).set(this, store), () => callback(...args));
  }

  exit(callback: Callback, ...args: never[]): unknown {
    return this.run(undefined, callback, ...args);
  }

  enterWith(store: T | undefined): void {
    current = new Map(current).set(this, store);
  }

  disable(): void {
    this.enterWith(undefined);
  }
}

class AsyncResource extends hooks.AsyncResource {
  readonly #context = current;

  static bind = bound as typeof hooks.AsyncResource.bind;

  runInAsyncScope<This, Result>(
    callback: (this: This, ...args: never[]) => Result,
    self?: This,
    ...args: never[]
  ): Result {
    return within(this.#context, () => callback.apply(self as This, args));
  }
}

const enqueue = queueMicrotask;
define(hooks, { AsyncLocalStorage, AsyncResource });
define(globalThis, { queueMicrotask: (callback: () => void): void => enqueue(bound(callback)) });
