// The interfaces that the component exports.

import { unanswered } from "../ask.ts";
import type { Message } from "../content.ts";
import { current, type Json } from "../host.ts";
import { ABOUT, type Item, PROMPTS, RESOURCES, TOOLS } from "../items.ts";
import { InvalidArguments, read } from "../schema.ts";
import { PLACES } from "./built.ts";
import { state } from "./globals.ts";
import { toolcell } from "./host.ts";

type Outcome = { tag: string; val?: unknown };
type Pairs = [string, string][];

const BLOCK_TYPES = ["text", "image", "audio", "resource", "resource_link"];
const RESULT_MEMBERS = ["structuredContent", "isError", "_meta"];

function enter(): void {
  state.isCalled = true;
  current.host = toolcell;
  // A kept instance still has the questions of its last round.
  unanswered.clear();
}

async function run(
  item: Item | undefined,
  given: Json,
  succeed: (value: unknown, item: Item) => Outcome,
  fail: (error: unknown) => Outcome,
): Promise<Outcome> {
  enter();
  try {
    if (!item) throw new Error("the lock file lists what this component lacks; lock it again");
    const value = await item.handler((item.input ? await read(item.input, given) : given) as never);
    if (!unanswered.size) return succeed(value, item);
  } catch (error) {
    if (!unanswered.size) return fail(error);
  }
  const questions = [...unanswered].map(([key, request]) => [key, { tag: "json", val: JSON.stringify(request) }]);
  return { tag: "input-required", val: { questions } };
}

/** Gives what the client is told, and leaves the stack for the log. */
function report(error: unknown): string {
  if (error instanceof InvalidArguments) return error.message;
  console.error(error instanceof Error ? `${error}\n${unbundled(error.stack ?? "")}` : error);
  return String(error);
}

function unbundled(stack: string): string {
  const places = JSON.parse(PLACES);
  return stack.replace(/[^\s@(]*bundle\.js:(\d+):\d+/g, (place, line) => places[line] ?? place);
}

function failed(error: unknown): Outcome {
  return {
    tag: "failed",
    val: { tag: error instanceof InvalidArguments ? "invalid-params" : "internal", val: report(error) },
  };
}

function text(val: string, isError: boolean): Outcome {
  return { tag: "complete", val: { content: [{ tag: "text", val }], isError } };
}

function whole(result: unknown): Outcome {
  return { tag: "json", val: JSON.stringify(result) };
}

function has(value: unknown, list: string): value is Json {
  return Array.isArray((value as Json | undefined)?.[list]);
}

/** Data may have a member of the same name, and then has others that no result has. */
function isWhole(value: unknown, list: string): value is Json {
  return has(value, list) && Object.keys(value).every((key) => key === list || RESULT_MEMBERS.includes(key));
}

function entry(name: string, { description, title, annotations, meta }: Item): Json {
  return { name, description, extra: JSON.stringify({ title, annotations, _meta: meta }) };
}

function membersOf(item?: Item): Record<string, { description?: string; enum?: unknown[] }> {
  return (item?.inputSchema.properties ?? {}) as Record<string, Json>;
}

function toolResult(value: unknown, { outputSchema }: Item): Outcome {
  const isBlock = (block: Json | null): boolean => BLOCK_TYPES.includes(block?.type as string);
  if (isWhole(value, "content") && (value.content as Json[]).every(isBlock)) return whole(value);
  const isObject = outputSchema ? outputSchema.type === "object" : typeof value === "object" && !Array.isArray(value);
  if (!outputSchema && (!isObject || value === null)) {
    return text(typeof value === "string" ? value : (JSON.stringify(value) ?? "ok"), false);
  }
  return {
    tag: "complete",
    val: { content: [], structured: JSON.stringify(isObject ? value : { result: value }), isError: false },
  };
}

export const tools = {
  listTools: (): Json[] =>
    [...TOOLS].map(([name, item]) => {
      const output = item.outputSchema;
      const wrapped = { type: "object", properties: { result: output }, required: ["result"] };
      const outputSchema = output && JSON.stringify(output.type === "object" ? output : wrapped);
      return { ...entry(name, item), inputSchema: JSON.stringify(item.inputSchema), outputSchema };
    }),

  callTool: (name: string, args: string): Promise<Outcome> =>
    run(TOOLS.get(name), JSON.parse(args), toolResult, (error) => text(report(error), true)),
};

export const resources = {
  listResources: (): Json[] =>
    [...RESOURCES].map(([name, item]) => ({ ...entry(name, item), uri: item.uri, mimeType: item.mimeType })),

  readResource(name: string, uri: string, variables: Pairs): Promise<Outcome> {
    const succeed = (value: unknown, item: Item): Outcome => {
      if (value === undefined || value === null) return { tag: "failed", val: { tag: "not-found" } };
      if (isWhole(value, "contents")) return whole(value);
      const [tag, val, mimeType] =
        value instanceof Uint8Array
          ? ["bytes", value, "application/octet-stream"]
          : typeof value === "string"
            ? ["text", value, "text/plain"]
            : ["text", JSON.stringify(value), "application/json"];
      return { tag: "complete", val: { contents: [{ uri, mimeType: item.mimeType ?? mimeType, body: { tag, val } }] } };
    };
    return run(RESOURCES.get(name), Object.fromEntries(variables), succeed, failed);
  },
};

export const resourceLists = {
  async listMatching(name: string): Promise<Json[]> {
    enter();
    const item = RESOURCES.get(name);
    try {
      return [...((await item?.list?.()) ?? [])].map((uri) => ({ name: uri, uri, mimeType: item?.mimeType }));
    } catch (error) {
      throw failed(error).val;
    }
  },
};

export const about = {
  describe: (): string =>
    JSON.stringify({ ...ABOUT, lists: [...RESOURCES].filter(([, item]) => item.list).map(([name]) => name) }),
};

export const prompts = {
  listPrompts: (): Json[] =>
    [...PROMPTS].map(([name, item]) => {
      const required = (item.inputSchema.required ?? []) as string[];
      const members = Object.entries(membersOf(item));
      const args = members.map(([name, { description }]) => ({ name, description, required: required.includes(name) }));
      return { ...entry(name, item), arguments: args };
    }),

  getPrompt(name: string, args: Pairs): Promise<Outcome> {
    const succeed = (value: unknown): Outcome => {
      const listed = has(value, "messages") ? value.messages : value;
      const messages = (typeof listed === "string" ? [{ role: "user", content: listed }] : listed) as Message[];
      const block = (content: Message["content"]): Json =>
        typeof content === "string" ? { type: "text", text: content } : content;
      return whole({ messages: messages.map(({ role, content }) => ({ role, content: block(content) })) });
    };
    return run(PROMPTS.get(name), Object.fromEntries(args), succeed, failed);
  },
};

export const completion = {
  async complete(target: { tag: string; val: string }, argument: string, typed: string): Promise<Json> {
    enter();
    const item = (target.tag === "prompt" ? PROMPTS : RESOURCES).get(target.val);
    const choices = (membersOf(item)[argument]?.enum ?? []).map(String).filter((choice) => choice.startsWith(typed));
    const completer = Object.hasOwn(item?.complete ?? {}, argument) ? item?.complete?.[argument] : undefined;
    try {
      return { values: [...((await completer?.(typed)) ?? choices)], hasMore: false };
    } catch (error) {
      throw failed(error).val;
    }
  },
};

/** Runs in the build, once the tool's own modules have. */
export async function prepare(): Promise<void> {
  if (!(TOOLS.size + RESOURCES.size + PROMPTS.size)) throw new Error('nothing is offered; call `tool` from "toolcell"');
  // The engine compiles a function when it first runs. What runs here is not compiled again in every call.
  const input = { text: { "~standard": { validate: (value: unknown) => ({ value }) } } };
  for (const handler of [(): string => "", (): Json => ({})]) {
    TOOLS.set("", { input, inputSchema: {}, handler });
    await tools.callTool("", "{}");
  }
  TOOLS.delete("");
  state.isCalled = false;
}
