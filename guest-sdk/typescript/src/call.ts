// The request that is being served.

import { current, type Json, type Level } from "./host.ts";

/** Reaches the client if it asked for progress. */
export function progress(done: number, total?: number, message?: string): void {
  current.host.progress(done, total, message);
}

/** Reaches the client if it asked for this level. */
export function log(level: Level, data: unknown): void {
  current.host.log(level, data);
}

/** The request's `_meta`. */
export function meta(): Json {
  return current.host.meta();
}

/** Tells the clients that subscribed to one of this component's resources. */
export function resourceUpdated(uri: string): void {
  current.host.resourceUpdated(uri);
}

/** The name under which the operator knows the caller, if that is not anonymous. */
export function caller(): string | undefined {
  return current.host.caller();
}

/** The seconds until the call is stopped. */
export function timeLeft(): number {
  return current.host.timeLeft();
}

/** False if this instance is a kept one, and has served an earlier call. */
export function isNew(): boolean {
  return current.host.isNew();
}
