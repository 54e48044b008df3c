// `process.nextTick`, and the end of a turn of the event loop.

import native from "toolcell:native";
import { bound } from "./async-context.ts";
import { define, library } from "./define.ts";

export type Callback = (...args: unknown[]) => void;

const done = Promise.resolve();
let ticks: (() => void)[] = [];
let [isSettling, isEndQueued] = [false, false];

export function guarded(callback: () => void): void {
  try {
    callback();
  } catch (error) {
    library.handleUncaughtError(error);
  }
}

export function checked(callback: Callback): Callback {
  if (typeof callback === "function") return bound(callback);
  throw Object.assign(new TypeError('The "callback" argument must be of type function'), {
    code: "ERR_INVALID_ARG_TYPE",
  });
}

/** Runs the ticks and the callbacks of promises until there are none, and then reports unhandled rejections. */
export function settle(): void {
  if (isSettling) return;
  isSettling = true;
  try {
    native.settle();
  } finally {
    isSettling = false;
  }
}

/** The library ends a turn only after a timer. This job ends the others, by going last among the promises' callbacks. */
function queueEndOfTurn(): void {
  if (isSettling || isEndQueued) return;
  isEndQueued = true;
  done.then(() => {
    isEndQueued = false;
    if (native.hasJobs()) queueEndOfTurn();
    else settle();
  });
}

library.drainNextTick = (): number => {
  let count = 0;
  while (ticks.length > 0) {
    const due = ticks;
    ticks = [];
    count += due.length;
    due.forEach(guarded);
  }
  return count;
};

const trackRejection = library.rejection_tracker;
library.rejection_tracker = (...args: unknown[]): void => {
  trackRejection(...args);
  queueEndOfTurn();
};

define(process, {
  nextTick(callback: Callback, ...args: unknown[]): void {
    const run = checked(callback);
    ticks.push(args.length > 0 ? () => run(...args) : run);
    queueEndOfTurn();
  },
});
