// What a handler may return beside text and data.

import type { Json } from "./host.ts";

/** A content block, as MCP writes it. */
export type Block = { type: string } & Json;

/** A whole result, as MCP writes it. */
export type Result = { content: Block[]; structuredContent?: Json; isError?: boolean };

export type Message = { role: "user" | "assistant"; content: string | Block };

export function image(bytes: Uint8Array, mimeType = "image/png"): Result {
  return { content: [{ type: "image", data: base64(bytes), mimeType }] };
}

export function audio(bytes: Uint8Array, mimeType = "audio/wav"): Result {
  return { content: [{ type: "audio", data: base64(bytes), mimeType }] };
}

function base64(bytes: Uint8Array): string {
  const parts: string[] = [];
  for (let at = 0; at < bytes.length; at += 8192) parts.push(String.fromCharCode(...bytes.subarray(at, at + 8192)));
  return btoa(parts.join(""));
}
