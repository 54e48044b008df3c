// The component's imports, as jco binds them.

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

declare module "toolcell:mcp/calls@1.1.0" {
  export function listTools(): string;
  export function callTool(name: string, args: string): string;
}

declare module "toolcell:mcp/instance@1.1.0" {
  export function isNew(): boolean;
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

declare module "wasi:filesystem/preopens@0.2.0" {
  export interface Stat {
    type: string;
    size: bigint;
    dataModificationTimestamp?: { seconds: bigint; nanoseconds: number };
  }
  export interface Entries {
    readDirectoryEntry(): { type: string; name: string } | undefined;
  }
  export type Flags = Record<string, boolean>;
  export interface Descriptor {
    read(length: bigint, offset: bigint): [Uint8Array, boolean];
    write(buffer: Uint8Array, offset: bigint): bigint;
    readDirectory(): Entries;
    createDirectoryAt(path: string): void;
    stat(): Stat;
    statAt(pathFlags: Flags, path: string): Stat;
    openAt(pathFlags: Flags, path: string, openFlags: Flags, flags: Flags): Descriptor;
    removeDirectoryAt(path: string): void;
    renameAt(path: string, folder: Descriptor, newPath: string): void;
    unlinkFileAt(path: string): void;
  }
  export function getDirectories(): [Descriptor, string][];
}
