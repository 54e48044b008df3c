// What each of toolcell's requests runs, and what its reply says.

import type { Message } from "../content.ts";
import type { Json } from "../host.ts";
import { type Item, PROMPTS, RESOURCES, TOOLS } from "../items.ts";
import { InvalidArguments, isOfObject, isStandard, jsonSchemaOf, read, type Schema } from "../schema.ts";
import { membersOf } from "./listing.ts";
import { report } from "./report.ts";

const BLOCK_TYPES = ["text", "image", "audio", "resource", "resource_link"];
const RESULT_MEMBERS = ["structuredContent", "isError", "_meta"];
const [NOT_FOUND, INVALID_PARAMS, INTERNAL] = [-32002, -32602, -32603];

/** It is an error of the protocol's, even in a tool's call. */
class Failure extends Error {
  code = INTERNAL;
}

/** All that a generator has given. */
class Yielded extends Array {}

/** JSON has no number for NaN or for an infinity, so they are written as words, and not as `null`. */
function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  const spell = (_: string, it: unknown): unknown => (typeof it === "number" && !Number.isFinite(it) ? String(it) : it);
  return json?.includes("null") ? JSON.stringify(value, spell) : json;
}

function itemOf(items: Map<string, Item>, { name }: Json): Item {
  const item = items.get(name as string);
  if (!item) throw new Error("the component no longer offers this with its present settings; lock it again");
  return item;
}

async function run(item: Item, { arguments: given }: Json): Promise<unknown> {
  const value = await item.handler((item.input ? await read(item.input, given) : given) as never);
  const isGenerator = /Generator\]$/.test(Object.prototype.toString.call(value));
  return isGenerator ? Yielded.from(await Array.fromAsync(value as AsyncIterable<unknown>)) : value;
}

function has(value: unknown, list: string): value is Json {
  return Array.isArray((value as Json | undefined)?.[list]);
}

/** Data may have a member of the same name, and then has others that no result has. */
function isWhole(value: unknown, list: string): value is Json {
  return has(value, list) && Object.keys(value).every((key) => key === list || RESULT_MEMBERS.includes(key));
}

function isResult(value: unknown): value is Json {
  const isBlock = (block: Json | null): boolean => BLOCK_TYPES.includes(block?.type as string);
  return isWhole(value, "content") && (value.content as Json[]).every(isBlock);
}

function blocksOf(value: unknown): unknown[] {
  if (isResult(value)) return value.content as unknown[];
  return [{ type: "text", text: typeof value === "string" ? value : (toJson(value) ?? "ok") }];
}

/** What the schema does not declare is left out, as it was not meant for the client. */
async function parsed(output: Schema, value: unknown): Promise<unknown> {
  try {
    return await read(output, value, "its result does not fit the output schema");
  } catch (error) {
    throw error instanceof InvalidArguments ? new Failure(error.message) : error;
  }
}

async function toolResult({ output }: Item, value: unknown): Promise<Json> {
  if (!output) {
    if (isResult(value)) return value;
    if (value instanceof Yielded) return { content: [...value].flatMap(blocksOf) };
    const isData = typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
    return isData ? { content: [], structuredContent: value } : { content: blocksOf(value) };
  }
  const isWrapped = isStandard(output) && !isOfObject(jsonSchemaOf(output, "output"));
  const structured = async (data: unknown): Promise<unknown> =>
    isWrapped ? { result: await parsed(output, data) } : parsed(output, data);
  if (!isResult(value))
    return { content: [], structuredContent: await structured(value instanceof Yielded ? [...value] : value) };
  const given = value.structuredContent as Json | undefined;
  if (!given || value.isError) return value;
  return { ...value, structuredContent: await structured(isWrapped ? given.result : given) };
}

function resourceResult({ mimeType }: Item, uri: unknown, value: unknown): Json {
  if (value === undefined || value === null) throw Object.assign(new Failure(), { code: NOT_FOUND });
  if (isWhole(value, "contents")) return value;
  const [body, usualType] =
    value instanceof Uint8Array
      ? [{ blob: Buffer.from(value).toString("base64") }, "application/octet-stream"]
      : typeof value === "string"
        ? [{ text: value }, "text/plain"]
        : [{ text: toJson(value) }, "application/json"];
  return { contents: [{ uri, mimeType: mimeType ?? usualType, ...body }] };
}

const METHODS: Record<string, (params: Json) => Promise<Json>> = {
  async "tools/call"(params) {
    const item = itemOf(TOOLS, params);
    return toolResult(item, await run(item, params));
  },

  async "resources/read"(params) {
    const item = itemOf(RESOURCES, params);
    return resourceResult(item, params.uri, await run(item, params));
  },

  async "toolcell/list-matching"(params) {
    const { list, mimeType } = itemOf(RESOURCES, params);
    return { resources: [...((await list?.()) ?? [])].map((uri) => ({ uri, mimeType })) };
  },

  async "prompts/get"(params) {
    const value = await run(itemOf(PROMPTS, params), params);
    const listed = has(value, "messages") ? value.messages : value;
    const messages = (typeof listed === "string" ? [{ role: "user", content: listed }] : listed) as Message[];
    const block = (content: Message["content"]): Json =>
      typeof content === "string" ? { type: "text", text: content } : content;
    return { messages: messages.map(({ role, content }) => ({ role, content: block(content) })) };
  },

  async "completion/complete"(params) {
    const item = itemOf((params.ref as Json).type === "ref/prompt" ? PROMPTS : RESOURCES, params);
    const { name, value: typed } = params.argument as Record<string, string>;
    const choices = (membersOf(item)[name]?.enum ?? []).map(String).filter((choice) => choice.startsWith(typed));
    const completer = Object.hasOwn(item.complete ?? {}, name) ? item.complete?.[name] : undefined;
    return { completion: { values: [...((await completer?.(typed)) ?? choices)] } };
  },
};

export function failed(method: string, message: string, code = INTERNAL): Json {
  return method === "tools/call"
    ? { result: { content: blocksOf(message), isError: true } }
    : { error: { code, message } };
}

/** Gives the reply without its id, as JSON. It is written at once, as pending work may change the handler's value. */
export async function outcomeOf(method: string, params: Json): Promise<string> {
  try {
    return toJson({ result: await METHODS[method](params) });
  } catch (error) {
    if (error instanceof Failure) return toJson({ error: { code: error.code, message: error.message } });
    return toJson(failed(method, report(error), error instanceof InvalidArguments ? INVALID_PARAMS : INTERNAL));
  }
}
