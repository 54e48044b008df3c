// The synchronous functions of `node:fs` that work on whole files and folders.

import { Buffer } from "node:buffer";
import { dirname, join, resolve } from "node:path";
import type { Stat } from "wasi:filesystem/preopens@0.2.0";
import { at, closing, systemError } from "./mounts.ts";

type Options = BufferEncoding | { encoding?: BufferEncoding | null; flag?: string } | undefined;
type Kind = Record<"isFile" | "isDirectory" | "isSymbolicLink", () => boolean>;
type Stats = Kind & { size: number; mtimeMs: number; mtime: Date };
type Dirent = Kind & { name: string; parentPath: string };

const FOLLOW = { symlinkFollow: true };
const CHUNK = 1 << 16;

export function readFileSync(path: string, options?: Options): string | Buffer {
  const parts: Uint8Array[] = [];
  at("open", path, (folder, rest) =>
    closing(folder.openAt(FOLLOW, rest, {}, { read: true }), (file) => {
      for (let offset = 0, hasEnded = false; !hasEnded; offset += parts[parts.length - 1].length) {
        [parts[parts.length], hasEnded] = file.read(BigInt(CHUNK), BigInt(offset));
      }
    }),
  );
  const { encoding } = settings(options);
  const bytes = Buffer.concat(parts);
  // The engine's own decoder is many times faster than `Buffer`'s.
  if (/^utf-?8$/i.test(encoding ?? "")) return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  return encoding ? bytes.toString(encoding) : bytes;
}

export function writeFileSync(path: string, data: string | Uint8Array, options?: Options): void {
  const { encoding, flag = "w" } = settings(options);
  const bytes = typeof data === "string" ? Buffer.from(data, encoding ?? "utf8") : data;
  const how = { create: true, truncate: flag.includes("w"), exclusive: flag.includes("x") };
  at("open", path, (folder, rest) =>
    closing(folder.openAt(FOLLOW, rest, how, { write: true }), (file) => {
      const start = flag.includes("a") ? file.stat().size : 0n;
      for (let done = 0; done < bytes.length; ) {
        done += Number(file.write(bytes.subarray(done, done + CHUNK), start + BigInt(done)));
      }
    }),
  );
}

export function appendFileSync(path: string, data: string | Uint8Array, options?: Options): void {
  writeFileSync(path, data, { flag: "a", ...settings(options) });
}

export function copyFileSync(from: string, to: string): void {
  writeFileSync(to, readFileSync(from));
}

export function statSync(path: string): Stats {
  return stats(at("stat", path, (folder, rest) => folder.statAt(FOLLOW, rest)));
}

export function lstatSync(path: string): Stats {
  return stats(at("lstat", path, (folder, rest) => folder.statAt({}, rest)));
}

export function accessSync(path: string): void {
  statSync(path);
}

export function existsSync(path: string): boolean {
  return succeeds(() => statSync(path));
}

/** Links stay as they are: the host keeps each within its folder. */
export function realpathSync(path: string): string {
  statSync(path);
  return resolve("/", path);
}

export function readdirSync(
  path: string,
  options: { withFileTypes?: boolean; recursive?: boolean } = {},
): (string | Dirent)[] {
  const found: (string | Dirent)[] = [];
  const pending = [""];
  for (const below of pending) {
    for (const entry of entriesOf(join(path, below))) {
      found.push(options.withFileTypes ? entry : join(below, entry.name));
      if (options.recursive && entry.isDirectory()) pending.push(join(below, entry.name));
    }
  }
  return found;
}

export function mkdirSync(path: string, options: { recursive?: boolean } = {}): void {
  if (options.recursive) {
    if (existsSync(path) && statSync(path).isDirectory()) return;
    if (dirname(path) !== path && !existsSync(dirname(path))) mkdirSync(dirname(path), options);
  }
  at("mkdir", path, (folder, rest) => folder.createDirectoryAt(rest));
}

export function renameSync(from: string, to: string): void {
  at("rename", from, (source, old) => at("rename", to, (target, rest) => source.renameAt(old, target, rest)));
}

export function unlinkSync(path: string): void {
  at("unlink", path, (folder, rest) => folder.unlinkFileAt(rest));
}

export function rmdirSync(path: string): void {
  at("rmdir", path, (folder, rest) => folder.removeDirectoryAt(rest));
}

export function rmSync(path: string, options: { recursive?: boolean; force?: boolean } = {}): void {
  if (options.force && !succeeds(() => lstatSync(path))) return;
  if (!lstatSync(path).isDirectory()) {
    unlinkSync(path);
    return;
  }
  if (!options.recursive) throw systemError("is-directory", "rm", path);
  for (const { name } of entriesOf(path)) rmSync(join(path, name), options);
  rmdirSync(path);
}

function entriesOf(path: string): Dirent[] {
  const entries: Dirent[] = [];
  at("scandir", path, (folder, rest) =>
    closing(folder.openAt(FOLLOW, rest, { directory: true }, { read: true }), (opened) =>
      closing(opened.readDirectory(), (stream) => {
        for (let entry = stream.readDirectoryEntry(); entry; entry = stream.readDirectoryEntry()) {
          entries.push({ ...kind(entry.type), name: entry.name, parentPath: path });
        }
      }),
    ),
  );
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function settings(options: Options): Exclude<Options, string | undefined> {
  return typeof options === "string" ? { encoding: options } : (options ?? {});
}

function kind(type: string): Kind {
  return {
    isFile: () => type === "regular-file",
    isDirectory: () => type === "directory",
    isSymbolicLink: () => type === "symbolic-link",
  };
}

function stats({ type, size, dataModificationTimestamp: time }: Stat): Stats {
  const mtimeMs = time ? Number(time.seconds) * 1e3 + time.nanoseconds / 1e6 : 0;
  return { ...kind(type), size: Number(size), mtimeMs, mtime: new Date(mtimeMs) };
}

function succeeds(attempt: () => unknown): boolean {
  try {
    attempt();
    return true;
  } catch (error) {
    if ((error as { code?: string }).code) return false;
    throw error;
  }
}
