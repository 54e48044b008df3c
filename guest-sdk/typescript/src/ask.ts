// Questions for the user and the client.
//
// Each function waits for its answer. The key names the question to the client, and to the stand-in in a test.

import { current, type Json } from "./host.ts";
import { type Infer, jsonSchemaOf, read, type Schema } from "./schema.ts";

export type Answer<T> = { action: "accept"; data: T } | { action: "decline" | "cancel" };

/** Whether the operator allows this kind of question, and the client supports it. */
export function can(kind: "form" | "url" | "sampling" | "sampling-tools" | "roots"): boolean {
  return current.host.canAsk(kind);
}

/** Has the user fill in an object with flat members. */
export async function form<S extends Schema>(key: string, message: string, schema: S): Promise<Answer<Infer<S>>> {
  const { properties, required } = jsonSchemaOf(schema, "input");
  const requestedSchema = { type: "object", properties, required };
  const answer = await current.host.ask(key, "elicitation/create", { message, requestedSchema });
  if (answer.action !== "accept") return { action: answer.action as "decline" | "cancel" };
  return { action: "accept", data: (await read(schema, answer.content ?? {})) as Infer<S> };
}

/** Sends the user to a page. It needs the grant `open-urls`. */
export function url(key: string, message: string, address: string): Answer<unknown>["action"] {
  return current.host.askSync(key, "elicitation/create", { mode: "url", message, url: address })
    .action as Answer<unknown>["action"];
}

/** Asks the client's model. It needs the grant `sampling`. */
export function model(key: string, prompt: string, maxTokens = 512): string {
  const { content } = sample(key, { messages: [{ role: "user", content: { type: "text", text: prompt } }], maxTokens });
  return ([content].flat() as { text?: string }[]).map((block) => block.text ?? "").join("");
}

/** Sends `sampling/createMessage` with these params. */
export function sample(key: string, params: Json): Json {
  return current.host.askSync(key, "sampling/createMessage", params);
}

/** The client's roots. It needs the grant `roots`. */
export function roots(key: string): { uri: string; name?: string }[] {
  return current.host.askSync(key, "roots/list", {}).roots as { uri: string; name?: string }[];
}
