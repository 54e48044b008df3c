// What a component asks the operator for. Call these at the top of a module.
//
// They grant nothing: `toolcell grant` shows each with its reason, and the operator decides.

import { ABOUT } from "./items.ts";

/** HTTP requests to an origin, such as `https://api.example.com`. */
export function origin(origin: string, reason: string): void {
  ABOUT.needs.push({ kind: "origin", origin, reason });
}

/** An environment variable, whose value the component can read. */
export function variable(name: string, reason: string): void {
  ABOUT.needs.push({ kind: "variable", name, reason });
}

/** The host sends the operator's `variable` to `origin`, as a bearer token unless a header is given. */
export function secret(
  origin: string,
  variable: string,
  reason: string,
  as?: { header: string; prefix?: string },
): void {
  const { header, prefix = "" } = as ?? { header: "Authorization", prefix: "Bearer " };
  ABOUT.needs.push({ kind: "secret", origin, variable, header, prefix, reason });
}

/** A folder of the operator's choice, at this absolute path. */
export function folder(path: string, reason: string, { write = false }: { write?: boolean } = {}): void {
  ABOUT.needs.push({ kind: "folder", path, write, reason });
}

/** Calls of the other tools that match a pattern, such as `text/diff`. */
export function calls(tools: string, reason: string): void {
  ABOUT.needs.push({ kind: "calls", tools, reason });
}

/** The key-value store. */
export function store(reason: string): void {
  ABOUT.needs.push({ kind: "store", reason });
}

/** More time for each call than the usual 30 seconds. */
export function time(seconds: number, reason: string): void {
  ABOUT.needs.push({ kind: "time", seconds, reason });
}

/** More memory for each call than the usual 256 MiB. */
export function memory(mebibytes: number, reason: string): void {
  ABOUT.needs.push({ kind: "memory", mebibytes, reason });
}
