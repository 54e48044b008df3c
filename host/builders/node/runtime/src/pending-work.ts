// Tells the SDK what a handler has left unfinished: timers, and requests on their way.

import native from "toolcell:native";
import { library } from "./define.ts";
import { nextTimer, timersMade } from "./timers.ts";

export interface Pending {
  /** Whether any HTTP request waits for the network. */
  hasRequests: boolean;
  /** The milliseconds until the next timer, or Infinity if there is none. */
  nextTimer: number;
}

/** Each step of a request that waits for the host, by its number. */
const inFlight = new Set<number>();
let stepsMade = 0;

library.in_flight = (step: unknown): unknown => {
  const number = ++stepsMade;
  inFlight.add(number);
  return Promise.resolve(step).finally(() => inFlight.delete(number));
};

export async function afterPromises(): Promise<void> {
  await new Promise((resolve) => process.nextTick(resolve));
  if (native.hasJobs()) await new Promise((resolve) => setImmediate(resolve).unref());
}

/** The result tells of the work that has been begun since this call. */
export function watchWork(): () => Pending {
  const [timers, steps] = [timersMade(), stepsMade];
  return () => ({ hasRequests: [...inFlight].some((number) => number > steps), nextTimer: nextTimer(timers) });
}
