// Finds the granted folder that a path is in, and words WASI's errors as Node does.

import { resolve } from "node:path";
import { type Descriptor, getDirectories } from "wasi:filesystem/preopens@0.2.0";
import { state } from "../globals.ts";

const ERRORS: Record<string, [code: string, text: string]> = {
  access: ["EACCES", "permission denied"],
  exist: ["EEXIST", "file already exists"],
  "insufficient-space": ["ENOSPC", "no space left on device"],
  "is-directory": ["EISDIR", "illegal operation on a directory"],
  "no-entry": ["ENOENT", "no such file or directory"],
  "not-directory": ["ENOTDIR", "not a directory"],
  "not-empty": ["ENOTEMPTY", "directory not empty"],
  "not-permitted": ["EPERM", "operation not permitted"],
  quota: ["EDQUOT", "quota exceeded"],
  "read-only": ["EROFS", "read-only file system"],
  ungranted: ["ENOENT", "no such file or directory in a granted folder"],
};

let mounts: [Descriptor, string][] | undefined;

/** Gives `work` the innermost folder that holds `path`, and the rest of the path. */
export function at<T>(syscall: string, path: string, work: (folder: Descriptor, rest: string) => T): T {
  if (!state.isCalled) throw new Error(`'${path}' is used in the build, which has no files; use it in a handler`);
  mounts ??= getDirectories()
    .map(([folder, name]): [Descriptor, string] => [folder, asFolder(name)])
    .sort(([, a], [, b]) => b.length - a.length);
  const whole = asFolder(path);
  const mount = mounts.find(([, name]) => whole.startsWith(name));
  if (!mount) throw systemError("ungranted", syscall, path);
  try {
    return work(mount[0], whole.slice(mount[1].length, -1) || ".");
  } catch (error) {
    const cause = (error as { payload?: string }).payload;
    throw cause ? systemError(cause, syscall, path) : error;
  }
}

/** The engine closes nothing by itself, and a call may hold only so many handles. */
export function closing<H, T>(handle: H, work: (handle: H) => T): T {
  try {
    return work(handle);
  } finally {
    (handle as Record<symbol, () => void>)[Symbol.dispose ?? Symbol.for("dispose")]();
  }
}

export function systemError(cause: string, syscall: string, path: string): Error {
  const [code, text] = ERRORS[cause] ?? ["EIO", cause];
  return Object.assign(new Error(`${code}: ${text}, ${syscall} '${path}'`), { code, syscall, path });
}

function asFolder(path: string): string {
  return resolve("/", path).replace(/\/?$/, "/");
}
