// toolcell, through requests on the standard streams.

import { CallError, type Host, type Json, type ToolEntry } from "../host.ts";
import { type Call, currentCall, deadlineIn } from "./calls.ts";
import { notify, Refusal, request, requestSync } from "./channel.ts";

function tell(method: string, params: Json): void {
  notify(method, { progressToken: currentCall().id, ...params });
}

function fromHost<T = Json>(method: string, params: Json = {}): T {
  return requestSync(method, { ...params, call: currentCall().id }) as T;
}

function useTools<T>(method: string, params?: Json): T {
  try {
    return fromHost(method, params);
  } catch (error) {
    throw error instanceof Refusal ? new CallError(error.kind, error.message) : error;
  }
}

/** The time that a person takes is not the call's. */
function answerOf(call: Call, { answer, timeLeft }: Json): Json {
  call.deadline = deadlineIn(timeLeft);
  return answer as Json;
}

export const toolcell: Host = {
  progress: (progress, total, message) => tell("progress", { progress, total, message }),
  log: (level, data) => tell("message", { level, data: data ?? null }),
  resourceUpdated: (uri) => tell("resources/updated", { uri }),
  meta: () => fromHost("meta"),
  caller: () => currentCall().caller,
  timeLeft: () => Math.max(currentCall().deadline - performance.now(), 0) / 1000,
  isNew: () => currentCall().isFirst,
  listTools: () => useTools<ToolEntry[]>("list-tools"),
  callTool: (name, args) => useTools("call-tool", { name, arguments: args }),
  askSync: (key, method, params) => answerOf(currentCall(), fromHost("ask", { key, method, params })),
  async ask(key, method, params) {
    const call = currentCall();
    return answerOf(call, await request("ask", { call: call.id, key, method, params }));
  },
  canAsk: (kind) => fromHost<boolean>("can-ask", { kind }),
  get(bucket, key) {
    const { value } = fromHost("get", { bucket, key });
    return value === null ? undefined : new Uint8Array(Buffer.from(value as string, "base64"));
  },
  put: (bucket, key, value) => fromHost("put", { bucket, key, value: value && Buffer.from(value).toString("base64") }),
  increment: (bucket, key, delta) => fromHost("increment", { bucket, key, delta }).number as number,
  keys(bucket) {
    const keys: string[] = [];
    for (let hasMore = true; hasMore; ) {
      const page = fromHost<{ keys: string[]; hasMore: boolean }>("keys", { bucket, skip: keys.length });
      keys.push(...page.keys);
      hasMore = page.hasMore;
    }
    return keys;
  },
};
