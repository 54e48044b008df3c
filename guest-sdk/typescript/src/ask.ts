// Questions for the user and the client.
//
// No instance waits for a person. A question ends the call, and the handler runs again from its start once there is an
// answer. So ask before you change anything, and give each question a key of its own.

import { current, type Json } from "./host.ts";
import { type Infer, jsonSchemaOf, read, type Schema } from "./schema.ts";

export type Answer<T> = { action: "accept"; data: T } | { action: "decline" | "cancel" };

/** The questions of this round. They are asked even if the handler catches the error that stands for them. */
export const unanswered = new Map<string, Json>();

/** Whether the operator allows this kind of question, and the client supports it. */
export function can(kind: "form" | "url" | "sampling" | "sampling-tools" | "roots"): boolean {
  return current.host.canAsk(kind);
}

/** Has the user fill in an object with flat members. */
export async function form<S extends Schema>(key: string, message: string, schema: S): Promise<Answer<Infer<S>>> {
  const { properties, required } = jsonSchemaOf(schema, "input");
  const answer = put(key, "elicitation/create", { message, requestedSchema: { type: "object", properties, required } });
  if (answer.action !== "accept") return { action: answer.action as "decline" | "cancel" };
  return { action: "accept", data: (await read(schema, answer.content ?? {})) as Infer<S> };
}

/** Sends the user to a page. It needs the grant `open-urls`. */
export function url(key: string, message: string, address: string): Answer<unknown>["action"] {
  return put(key, "elicitation/create", { mode: "url", message, url: address }).action as Answer<unknown>["action"];
}

/** Asks the client's model. It needs the grant `sampling`. */
export function model(key: string, prompt: string, maxTokens = 512): string {
  const { content } = sample(key, { messages: [{ role: "user", content: { type: "text", text: prompt } }], maxTokens });
  return ([content].flat() as { text?: string }[]).map((block) => block.text ?? "").join("");
}

/** Sends `sampling/createMessage` with these params. */
export function sample(key: string, params: Json): Json {
  return put(key, "sampling/createMessage", params);
}

/** The client's roots. It needs the grant `roots`. */
export function roots(key: string): { uri: string; name?: string }[] {
  return put(key, "roots/list", {}).roots as { uri: string; name?: string }[];
}

function put(key: string, method: string, params: Json): Json {
  const answer = current.host.answer(key);
  if (answer) return answer;
  unanswered.set(key, { method, params });
  throw new Error(`the question "${key}" has no answer yet`);
}
