// Finishes a task, or a silent call that is longer than the client's timer, and prints the text of the result.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";

const [url = "", way] = process.argv.slice(2);
const tasks = new TasksClientExtension();
const client = new Client(
  { name: "test", version: "0" },
  way === "task" ? { versionNegotiation: { mode: "auto" }, extensions: [tasks] } : {},
);
await client.connect(new StreamableHTTPClientTransport(new URL(url)));

async function asTask(): Promise<unknown> {
  const outcome = await tasks.callTool({ name: "slow_compute", arguments: { seconds: 1, label: way } });
  return outcome.kind === "task" && Reflect.get(await tasks.waitFor(outcome.task.taskId), "result");
}

function inSilence(): Promise<unknown> {
  const options = { timeout: 25_000, resetTimeoutOnProgress: true, onprogress: (): void => {} };
  return client.callTool({ name: "slow_compute", arguments: { seconds: 28, label: way } }, options);
}

console.log(JSON.stringify(await (way === "task" ? asTask() : inSilence())));
await client.close();
