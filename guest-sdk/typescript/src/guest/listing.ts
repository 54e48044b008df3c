// The tool's entries, as MCP lists them.

import type { Json } from "../host.ts";
import { ABOUT, type Item, Mistake, PROMPTS, RESOURCES, TOOLS } from "../items.ts";
import { isOfObject, jsonSchemaOf } from "../schema.ts";

export function membersOf(item: Item): Record<string, { description?: string; enum?: unknown[] }> {
  return (jsonSchemaOf(item.input ?? {}, "input").properties ?? {}) as Record<string, Json>;
}

function entries(items: Map<string, Item>, members: (item: Item) => Json): Json[] {
  return [...items].map(([name, item]) => {
    const { description, title, annotations, meta } = item;
    try {
      return { name, description, ...members(item), title, annotations, _meta: meta };
    } catch (error) {
      throw new Mistake(`in "${name}", ${(error as Error).message}`);
    }
  });
}

function tool({ input = {}, output }: Item): Json {
  const result = output && jsonSchemaOf(output, "output");
  const outputSchema = result && !isOfObject(result) ? jsonSchemaOf({ result: output as never }, "output") : result;
  return { inputSchema: jsonSchemaOf(input, "input"), outputSchema };
}

function prompt(item: Item): Json {
  const required = (jsonSchemaOf(item.input ?? {}, "input").required ?? []) as string[];
  const members = Object.entries(membersOf(item));
  return {
    arguments: members.map(([name, { description }]) => ({ name, description, required: required.includes(name) })),
  };
}

export function describe(): Json {
  if (!(TOOLS.size + RESOURCES.size + PROMPTS.size))
    throw new Mistake('nothing is offered; call `tool` from "toolcell"');
  const resources = entries(RESOURCES, ({ uri = "", mimeType }) => ({
    [uri.includes("{") ? "uriTemplate" : "uri"]: uri,
    mimeType,
  }));
  return {
    tools: entries(TOOLS, tool),
    prompts: entries(PROMPTS, prompt),
    resources: resources.filter((entry) => entry.uri),
    resourceTemplates: resources.filter((entry) => !entry.uri),
    about: { ...ABOUT, lists: [...RESOURCES].filter(([, item]) => item.list).map(([name]) => name) },
  };
}
