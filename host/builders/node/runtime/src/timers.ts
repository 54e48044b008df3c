// Timers, in Node's order.
//
// A cell rests between calls, so many timers can be due at once. The library would fire those in any order, and would
// hold one of the cell's handles for each. Here they wait in one list, behind one timer of the library's.

import timers from "node:timers";
import promises from "node:timers/promises";
import { promisify } from "node:util";
import { define } from "./define.ts";
import { type Callback, checked, guarded, settle } from "./ticks.ts";

const MAX_DELAY = 2 ** 31 - 1;
const setAlarm = setTimeout;

/** The soonest is last. */
const waiting: Timeout[] = [];
const byId = new Map<number, Timeout>();
let [lastId, referenced] = [0, 0];
let alarm: { timer: NodeJS.Timeout; due: number } | undefined;

/** An alarm that is set too early does no harm, so most changes of the list leave it as it is. */
function updateAlarm(): void {
  const due = waiting.at(-1)?.due;
  if (due !== undefined && (!alarm || due < alarm.due)) {
    alarm?.timer.close();
    alarm = { timer: setAlarm(fireDueTimers, Math.ceil(due - performance.now())), due };
  }
  if (alarm && alarm.timer.hasRef() !== referenced > 0) alarm.timer[referenced > 0 ? "ref" : "unref"]();
}

function fireDueTimers(): void {
  alarm = undefined;
  for (const now = performance.now(); (waiting.at(-1)?.due ?? Infinity) <= now; settle()) waiting.at(-1)?.fire();
  updateAlarm();
}

class Timeout {
  due = 0;
  readonly #id = ++lastId;
  readonly #run: () => void;
  readonly #delay: number;
  readonly #repeats: boolean;
  #isReferenced = true;
  #isWaiting = false;
  #isClosed = false;

  constructor(callback: Callback, args: unknown[], delay: number, repeats: boolean) {
    const run = checked(callback);
    this.#run = () => run.apply(this, args);
    [this.#delay, this.#repeats] = [delay, repeats];
    this.refresh();
  }

  static idOf(timer: Timeout): number {
    return timer.#id;
  }

  fire(): void {
    this.#leave();
    if (this.#repeats) this.refresh();
    else byId.delete(this.#id);
    guarded(this.#run);
  }

  #leave(): void {
    if (!this.#isWaiting) return;
    waiting.splice(waiting.lastIndexOf(this), 1);
    this.#isWaiting = false;
    referenced -= Number(this.#isReferenced);
  }

  refresh(): this {
    if (this.#isClosed) return this;
    this.#leave();
    this.due = performance.now() + this.#delay;
    waiting.splice(waiting.findLastIndex((other) => other.due > this.due) + 1, 0, this);
    this.#isWaiting = true;
    referenced += Number(this.#isReferenced);
    updateAlarm();
    return this;
  }

  #reference(isReferenced: boolean): this {
    if (this.#isWaiting) referenced += Number(isReferenced) - Number(this.#isReferenced);
    this.#isReferenced = isReferenced;
    updateAlarm();
    return this;
  }

  ref(): this {
    return this.#reference(true);
  }

  unref(): this {
    return this.#reference(false);
  }

  hasRef(): boolean {
    return this.#isReferenced;
  }

  close(): this {
    this.#leave();
    this.#isClosed = true;
    byId.delete(this.#id);
    updateAlarm();
    return this;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.toPrimitive](): number {
    if (this.#isWaiting) byId.set(this.#id, this);
    return this.#id;
  }
}

export function timersMade(): number {
  return lastId;
}

/** The milliseconds until the next timer that keeps the process alive, of those that were made after the first `skipped`. */
export function nextTimer(skipped: number): number {
  const next = waiting.findLast((timer) => timer.hasRef() && Timeout.idOf(timer) > skipped);
  return next ? next.due - performance.now() : Infinity;
}

function delayOf(wanted: unknown): number {
  const delay = Number(wanted);
  return delay >= 1 && delay <= MAX_DELAY ? Math.trunc(delay) : 1;
}

function clear(timer: unknown): void {
  (timer instanceof Timeout ? timer : byId.get(Number(timer)))?.close();
}

const functions = {
  setTimeout: (run: Callback, delay?: number, ...args: unknown[]) => new Timeout(run, args, delayOf(delay), false),
  setInterval: (run: Callback, delay?: number, ...args: unknown[]) => new Timeout(run, args, delayOf(delay), true),
  setImmediate: (run: Callback, ...args: unknown[]) => new Timeout(run, args, 0, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};
Object.assign(functions.setTimeout, { [promisify.custom]: promises.setTimeout });
Object.assign(functions.setImmediate, { [promisify.custom]: promises.setImmediate });
define(globalThis, functions);
define(timers, functions);
