// Code mode: runs the model's JavaScript, in which the tools of the `calls` grant are functions.

import { calls, keep, needs, type Result, tool } from "toolcell";
import { z } from "zod";

needs.calls("*", "The code calls other tools. Grant only those that it should reach.");
// What the model's code leaves behind lasts only if the operator asks for that.
keep(false);

type Schema = {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
};

const MAX_SIGNATURES = 30;
/** The engine puts this many lines before the body of a function that is made from text. */
const HEAD_LINES = 2;
const AsyncFunction = (async () => {}).constructor as FunctionConstructor;

tool(
  "run",
  {
    description:
      "Runs JavaScript as the body of an async function, and gives what it logs and returns. Use it for jobs of many " +
      "steps or much data, as only that output reaches you. The server's other tools are functions here, which " +
      "`signatures` shows. One that fails throws. Only what is put on `globalThis` can outlast a call.",
    input: { code: z.string() },
  },
  async ({ code }): Promise<Result> => {
    const printed: string[] = [];
    let isError = false;
    try {
      const value = await new AsyncFunction("scope", `with (scope) { ${code}\n}`)(scopeOf(printed));
      if (value !== undefined) printed.push(show(value));
    } catch (error) {
      printed.push(explain(error, code));
      isError = true;
    }
    return { content: [{ type: "text", text: printed.join("\n") }], isError };
  },
);

tool(
  "signatures",
  {
    description: "Shows the functions that `run` has, or those whose name or description has all the given words.",
    input: { containing: z.string().default("") },
    annotations: { readOnlyHint: true },
  },
  ({ containing }) => {
    const words = containing.toLowerCase().split(/\s+/);
    const every = [...tools()].map(([name, entry]) => signature(name, entry));
    const found = every.filter((text) => words.every((word) => text.toLowerCase().includes(word)));
    const more = found.splice(MAX_SIGNATURES).length;
    if (more) found.push(`// There are ${more} more; narrow them with \`containing\`.`);
    return found.join("\n\n") || "// There is no such function.";
  },
);

/** The tools by the names of their functions. */
function tools(): Map<string, calls.ToolEntry> {
  return new Map(calls.tools().map((entry) => [entry.name.replace(/\W|^(?=\d)/g, "_"), entry]));
}

/** The tools are listed only when the code uses a name that nothing else has. */
function scopeOf(printed: string[]): object {
  const print = (...values: unknown[]): void => void printed.push(values.map(show).join(" "));
  const console = { log: print, info: print, debug: print, warn: print, error: print };
  let listed: Map<string, calls.ToolEntry> | undefined;
  const find = (name: string | symbol): unknown => {
    if (name === "console") return console;
    if (typeof name === "symbol" || name in globalThis) return undefined;
    listed ??= tools();
    const entry = listed.get(name);
    return entry && ((args = {}) => dataOf(entry, calls.call(entry.name, args)));
  };
  return new Proxy({}, { has: (_, name) => find(name) !== undefined, get: (_, name) => find(name) });
}

function dataOf(entry: calls.ToolEntry, { content = [], structuredContent, isError }: Result): unknown {
  const texts = content.filter((block) => block.type === "text").map((block) => block.text);
  if (isError) throw new calls.CallError("failed", texts.join("\n"));
  if (structuredContent) return wrapped(entry) ? structuredContent.result : structuredContent;
  return texts.length === content.length ? texts.join("\n") : content;
}

/** A result's data must be an object, so the SDKs put any other value under `result`. */
function wrapped(entry: calls.ToolEntry): Schema | undefined {
  const { result, ...others } = (entry.outputSchema as Schema | undefined)?.properties ?? {};
  return Object.keys(others).length ? undefined : result;
}

function show(value: unknown): string {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  return JSON.stringify(value instanceof Map || value instanceof Set ? [...value] : value);
}

function explain(error: unknown, code: string): string {
  if (!(error instanceof Error)) return `thrown: ${show(error)}`;
  const line = Number(/<input>:(\d+)/.exec(error.stack ?? "")?.[1]) - HEAD_LINES;
  const lines = code.split("\n");
  const shown = Math.min(line, lines.length);
  return shown > 0 ? `line ${shown}: ${lines[shown - 1].trim()}\n${error}` : String(error);
}

function signature(name: string, entry: calls.ToolEntry): string {
  const members = Object.entries((entry.inputSchema as Schema).properties ?? {});
  const notes = members.flatMap(([key, { description }]) => (description ? [`${key}: ${description}`] : []));
  const returns = typeOf(wrapped(entry) ?? entry.outputSchema ?? { type: "string" });
  const about = [entry.description ?? "", ...notes].join("\n * ");
  return `/** ${about} */\nfunction ${name}(args: ${typeOf(entry.inputSchema)}): ${returns};`;
}

function typeOf(schema: Schema = {}): string {
  const { type, anyOf, items, properties, required = [] } = schema;
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  const choices = Array.isArray(type) ? type.map((one) => ({ ...schema, type: one })) : anyOf;
  if (choices) return choices.map(typeOf).join(" | ");
  if (type === "array") return `Array<${typeOf(items)}>`;
  if (!properties) return type === "integer" ? "number" : String(type ?? "unknown");
  const member = ([key, inner]: [string, Schema]): string =>
    `${key}${required.includes(key) ? "" : "?"}: ${typeOf(inner)}`;
  return `{ ${Object.entries(properties).map(member).join(", ")} }`;
}
