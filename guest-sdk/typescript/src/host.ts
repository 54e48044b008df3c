// What the SDK needs of the host. In a component that is toolcell, and anywhere else a stand-in.

export type Json = Record<string, unknown>;
export type Level = "debug" | "info" | "notice" | "warning" | "error" | "critical" | "alert" | "emergency";

export interface ToolEntry {
  name: string;
  description?: string;
  inputSchema: Json;
  outputSchema?: Json;
}

/** Another tool gave no result. */
export class CallError extends Error {
  override name = "CallError";
  /** `not-found`, `invalid-arguments`, `input-required`, `busy`, `limit`, `fault` or `failed`. */
  readonly kind: string;

  constructor(kind: string, message: string) {
    super(message);
    this.kind = kind;
  }
}

export interface Host {
  progress(done: number, total?: number, message?: string): void;
  log(level: Level, data: unknown): void;
  resourceUpdated(uri: string): void;
  meta(): Json;
  caller(): string | undefined;
  timeLeft(): number;
  isNew(): boolean;
  listTools(): ToolEntry[];
  callTool(name: string, args: Json): Json;
  ask(key: string, method: string, params: Json): Promise<Json>;
  askSync(key: string, method: string, params: Json): Json;
  canAsk(kind: string): boolean;
  get(bucket: string, key: string): Uint8Array | undefined;
  put(bucket: string, key: string, value: Uint8Array | undefined): void;
  keys(bucket: string): string[];
  increment(bucket: string, key: string, delta: number): number;
}

/** It keeps what it is told, for a test to look at. */
export class StandIn implements Host {
  progresses: [number, number?, string?][] = [];
  logs: [Level, unknown][] = [];
  updated: string[] = [];
  /** The client's results, by the keys of their questions. */
  answers: Record<string, Json> = {};
  requestMeta: Json = {};
  callerName?: string;
  /** The other tools by name. Each takes the arguments, and gives a whole result. */
  tools = new Map<string, (args: Json) => Json>();
  #buckets = new Map<string, Map<string, Uint8Array>>();

  progress(done: number, total?: number, message?: string): void {
    this.progresses.push([done, total, message]);
  }

  log(level: Level, data: unknown): void {
    this.logs.push([level, data]);
  }

  resourceUpdated(uri: string): void {
    this.updated.push(uri);
  }

  meta(): Json {
    return this.requestMeta;
  }

  async ask(key: string): Promise<Json> {
    return this.askSync(key);
  }

  askSync(key: string): Json {
    if (!this.answers[key]) throw new Error(`the question "${key}" has no answer yet`);
    return this.answers[key];
  }

  caller(): string | undefined {
    return this.callerName;
  }

  timeLeft(): number {
    return 30;
  }

  isNew(): boolean {
    return true;
  }

  listTools(): ToolEntry[] {
    return [...this.tools.keys()].map((name) => ({ name, inputSchema: { type: "object" } }));
  }

  callTool(name: string, args: Json): Json {
    const tool = this.tools.get(name);
    if (!tool) throw new CallError("not-found", `the stand-in's \`tools\` has no "${name}"`);
    return tool(args);
  }

  canAsk(): boolean {
    return true;
  }

  get(bucket: string, key: string): Uint8Array | undefined {
    return this.#buckets.get(bucket)?.get(key);
  }

  put(bucket: string, key: string, value: Uint8Array | undefined): void {
    const entries = this.#buckets.get(bucket) ?? new Map();
    this.#buckets.set(bucket, entries);
    if (value) entries.set(key, value);
    else entries.delete(key);
  }

  keys(bucket: string): string[] {
    return [...(this.#buckets.get(bucket)?.keys() ?? [])].sort();
  }

  increment(bucket: string, key: string, delta: number): number {
    const count = Number(new TextDecoder().decode(this.get(bucket, key))) + delta;
    this.put(bucket, key, new TextEncoder().encode(String(count)));
    return count;
  }
}

export const current: { host: Host } = { host: new StandIn() };
