// For tests that call a tool's function natively.

import { current, type Json, StandIn } from "./host.ts";

/** Puts a fresh stand-in in the host's place, with an empty store and the client's `answers` by key. */
export function host(answers: Record<string, Json> = {}): StandIn {
  const standIn = Object.assign(new StandIn(), { answers });
  current.host = standIn;
  return standIn;
}
