// The component's imports, as jco binds them, and the one package that the builder adds.

declare module "toolcell:mcp/call@1.1.0" {
  export function progress(done: number, total?: number, message?: string): void;
  export function log(level: string, data: string): void;
  export function answer(key: string): string | undefined;
  export function canAsk(kind: string): boolean;
  export function meta(): string;
}

declare module "toolcell:mcp/caller@1.1.0" {
  export function name(): string | undefined;
  export function timeLeft(): number;
}

declare module "toolcell:mcp/changes@1.1.0" {
  export function resourceUpdated(uri: string): void;
}

declare module "wasi:keyvalue/store@0.2.0-draft" {
  export interface Bucket {
    get(key: string): Uint8Array | undefined;
    set(key: string, value: Uint8Array): void;
    delete(key: string): void;
    listKeys(cursor?: bigint): { keys: string[]; cursor?: bigint };
  }
  export function open(name: string): Bucket;
}

declare module "wasi:keyvalue/atomics@0.2.0-draft" {
  export function increment(bucket: unknown, key: string, delta: bigint): bigint;
}

declare module "wasi:config/store@0.2.0-draft" {
  export function getAll(): [string, string][];
}
