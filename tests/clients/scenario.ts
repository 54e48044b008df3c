// What each TypeScript client does with a server. It prints what it saw, for tests/suite/protocol/clients.rs to check.

export interface Connection {
  revision: string | undefined;
  list(): Promise<{ tools: { name: string }[] }>;
  call(
    name: string,
    args: Record<string, unknown>,
    onprogress?: (report: { progress: number }) => void,
  ): Promise<unknown>;
  close(): Promise<void>;
}

export const [target = "", ...args] = process.argv.slice(2);
export const about = { name: "test", version: "0" };
export const capabilities = { elicitation: { form: {} } };
export const answer = { action: "accept", content: { name: "Ada" } } as const;

function text(result: unknown): string | undefined {
  return (result as { content: { text: string }[] }).content[0]?.text;
}

export async function run(server: Connection): Promise<void> {
  const tools = (await server.list()).tools.map((tool) => tool.name);
  const progress: number[] = [];
  await server.call("test_tool_with_progress", {}, (report) => progress.push(report.progress));
  const greeting = text(await server.call("test_input_required_result_elicitation", {}));
  const trap = await server.call("faulty_fail", { how: "trap" }).catch((error: { code: number }) => error.code);
  const after = text(await server.call("faulty_fail", { how: "not" }));
  await server.close();
  console.log(JSON.stringify({ revision: server.revision, tools, progress, greeting, trap, after }));
}
