// `cp` and `copyFile`. The library's take their options and flags, and heed none of them.

import fs, { type CopyOptions, type PathLike } from "node:fs";
import promises from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { callbackify } from "node:util";
import { define } from "./define.ts";

function refuse(code: string, why: string): never {
  throw Object.assign(new Error(why), { code: `ERR_FS_${code}` });
}

function pathOf(given: string | URL): string {
  return given instanceof URL ? fileURLToPath(given) : given;
}

/** It yields each result of the filter and is sent that back, so that `cp` can await it and `cpSync` need not. */
function* copy(from: string, to: string, options: CopyOptions): Generator<unknown, void, unknown> {
  if (options.filter && !(yield options.filter(from, to))) return;
  const status = options.dereference ? fs.statSync : fs.lstatSync;
  const [source, target] = [status(from), status(to, { throwIfNoEntry: false })];
  if (`${resolve(to)}/`.startsWith(`${resolve(from)}/`)) refuse("CP_EINVAL", `cannot copy ${from} into itself`);
  if (target && source.isDirectory() !== target.isDirectory()) {
    refuse(source.isDirectory() ? "CP_DIR_TO_NON_DIR" : "CP_NON_DIR_TO_DIR", `cannot overwrite ${to} with ${from}`);
  }
  if (source.isDirectory() && !options.recursive) {
    refuse("EISDIR", `Recursive option not enabled, cannot copy a directory: ${from}`);
  }
  fs.mkdirSync(dirname(to), { recursive: true });
  if (source.isDirectory()) {
    if (!target) fs.mkdirSync(to, { mode: (source.mode & 0o777) | 0o700 });
    for (const name of fs.readdirSync(from)) yield* copy(join(from, name), join(to, name), options);
    if (!target) fs.chmodSync(to, source.mode & 0o777);
  } else if (target && options.force === false) {
    if (options.errorOnExist) refuse("CP_EEXIST", `${to} already exists`);
  } else {
    if (target) fs.unlinkSync(to);
    if (source.isSymbolicLink()) return fs.symlinkSync(fs.readlinkSync(from), to);
    fs.copyFileSync(from, to, options.mode);
    if (options.preserveTimestamps) fs.utimesSync(to, source.atime, source.mtime);
  }
}

function cpSync(from: string | URL, to: string | URL, options: CopyOptions = {}): void {
  const steps = copy(pathOf(from), pathOf(to), options);
  for (let step = steps.next(); !step.done; ) step = steps.next(step.value);
}

async function cp(from: string | URL, to: string | URL, options: CopyOptions = {}): Promise<void> {
  const steps = copy(pathOf(from), pathOf(to), options);
  for (let step = steps.next(); !step.done; ) step = steps.next(await step.value);
}

async function copyFile(from: PathLike, to: PathLike, flags?: number): Promise<void> {
  fs.copyFileSync(from, to, flags);
}

define(fs, { cpSync, cp: callbackify(cp) });
for (const module of [promises, fs.promises]) define(module, { cp, copyFile });
