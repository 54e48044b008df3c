// A server without an SDK, whose one tool runs the JavaScript that it is given. It runs under Node and in a cell.

import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;
const tools = [{ name: "evaluate", inputSchema: { type: "object", properties: { code: { type: "string" } } } }];

async function evaluate(code: string) {
  try {
    const value = await AsyncFunction("require", "here", code)(createRequire(import.meta.url), import.meta.dirname);
    return { content: [{ type: "text", text: typeof value === "string" ? value : String(JSON.stringify(value)) }] };
  } catch (error) {
    return { content: [{ type: "text", text: String(error) }], isError: true };
  }
}

if (!process.argv.includes("--quiet")) console.log("a banner, which is no JSON");
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const results: Record<string, () => unknown> = {
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} } }),
    "tools/list": () => ({ tools }),
    "tools/call": () => evaluate(params.arguments.code),
  };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: (await results[method]?.()) ?? {} }));
});
