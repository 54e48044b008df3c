// Each of these notes its handler and returns it unchanged, so a test can still call it.

import type { Message, Result } from "./content.ts";
import type { Json } from "./host.ts";
import type { Given, Infer, Schema } from "./schema.ts";

type Awaitable<T> = T | Promise<T>;
type NoArguments = Record<never, never>;

interface About {
  title?: string;
  description?: string;
}

interface WithPage {
  /** The HTML that a client with MCP Apps shows beside the result. */
  page?: string;
  /** The page's `csp` and `permissions`. */
  ui?: Json;
}

interface Completed {
  /** For each argument or variable, the candidates for what has been typed so far. An enum needs none. */
  complete?: Record<string, (typed: string) => Awaitable<Iterable<string>>>;
}

export interface Item extends About, Completed {
  handler: (args: never) => unknown;
  input?: Schema;
  output?: Schema;
  annotations?: Json;
  meta?: Json;
  uri?: string;
  mimeType?: string;
  /** Gives the URIs that match a template at the time of a request. */
  list?: () => Awaitable<Iterable<string>>;
}

/** The tool's code uses the SDK wrongly, and no setting could mend that. */
export class Mistake extends TypeError {}

export const TOOLS = new Map<string, Item>();
export const RESOURCES = new Map<string, Item>();
export const PROMPTS = new Map<string, Item>();
export const ABOUT: { instructions?: string; needs: Json[] } = { needs: [] };

/** Tells the model how to use this component's tools. */
export function instructions(text: string): void {
  ABOUT.instructions = text;
}

/**
 * Overrules the build's finding of whether the tool holds state, and so has an instance kept for each caller.
 * The build reads this from the source, so it must stand at the top of a module, with `true` or `false`.
 */
export function keep(_isKept: boolean): void {}

/** Offers a tool. It returns a text, data, or a whole result. With `output`, the client gets what that parses it to. */
export function tool<
  const I extends Schema = NoArguments,
  const O extends Schema | undefined = undefined,
  R extends Awaitable<O extends Schema ? Given<O> | Infer<O> | Result : unknown> = never,
>(
  name: string,
  options: About & { input?: I; output?: O; annotations?: Json } & WithPage,
  handler: (args: Infer<I>) => R,
): (args: Infer<I>) => R {
  add(TOOLS, name, { ...options, handler, meta: attach(name, options) });
  return handler;
}

/** Offers a text, bytes or data at a URI. The handler gets each `{variable}` in it, and returns nothing for none. */
export function resource<R>(
  name: string,
  options: About & Completed & { uri: string } & Pick<Item, "mimeType" | "list">,
  handler: (variables: Record<string, string>) => R,
): (variables: Record<string, string>) => R {
  add(RESOURCES, name, { ...options, handler });
  return handler;
}

/** Offers a prompt. Its arguments come as text, so their schemas must take text. */
export function prompt<
  const I extends Schema = NoArguments,
  R extends Awaitable<string | Message[] | { messages: Message[] }> = never,
>(name: string, options: About & Completed & { input?: I }, handler: (args: Infer<I>) => R): (args: Infer<I>) => R {
  add(PROMPTS, name, { ...options, handler });
  return handler;
}

/** The page has its tool's name, so whoever may use the tool may read it. The host completes the URI. */
function attach(name: string, { page, ui = {} }: WithPage): Json | undefined {
  if (page === undefined) return undefined;
  const uri = `ui://./${name}`;
  add(RESOURCES, name, { uri, mimeType: "text/html;profile=mcp-app", meta: { ui }, handler: () => page });
  return { ui: { resourceUri: uri } };
}

function add(items: Map<string, Item>, name: string, item: Item): void {
  if (items.has(name)) throw new Mistake(`two handlers are offered as "${name}"; rename one`);
  for (const key of ["inputSchema", "argsSchema"]) {
    if (key in item) throw new Mistake(`"${name}" has \`${key}\`; call it \`input\``);
  }
  items.set(name, item);
}
