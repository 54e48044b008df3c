// The server's other tools. It needs the grant `calls`, and reaches only what the caller may use too.

import type { Result } from "./content.ts";
import { current, type Json, type ToolEntry } from "./host.ts";

export { CallError, type ToolEntry } from "./host.ts";

/** The tools that can be called, as `tools/list` has them. */
export function tools(): ToolEntry[] {
  return current.host.listTools();
}

/** Calls a tool by its listed name, and gives its whole result, which may have `isError`. */
export function call(name: string, args: Json = {}): Result {
  return current.host.callTool(name, args) as unknown as Result;
}
