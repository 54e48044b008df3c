// Write MCP tools as ordinary functions. `toolcell build` makes a component of them.

export * as ask from "./ask.ts";
export * as call from "./call.ts";
export * as calls from "./calls.ts";
export { audio, type Block, image, type Message, type Result } from "./content.ts";
export { instructions, keep, prompt, resource, tool } from "./items.ts";
export * as kv from "./kv.ts";
export * as needs from "./needs.ts";
export * as testing from "./testing.ts";
