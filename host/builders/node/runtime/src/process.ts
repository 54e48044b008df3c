// The process as Node 22 on Linux shows it, and the ways in which it ends.

import { readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import os from "node:os";
import { parseEnv } from "node:util";
import native from "toolcell:native";
import { define, library } from "./define.ts";

const VERSION = "22.22.0";

let isExiting = false;

export function exit(status?: number | string): never {
  process.exitCode = status ?? process.exitCode;
  if (!isExiting) {
    isExiting = true;
    process.emit("exit", Number(process.exitCode ?? 0));
  }
  return native.exit(Number(process.exitCode ?? 0));
}

// The library would print an uncaught error, and go on.
library.child_uncaught = (error: unknown): void => {
  console.error(error);
  // undici, which many packages bundle, starts to load its parser when it is imported. It never uses it here.
  if (!(error instanceof ReferenceError && error.message.startsWith("WebAssembly "))) exit(1);
};

// Many packages refuse a platform that they do not know.
define(process, {
  exit,
  abort: (): never => native.exit(134),
  exitCode: undefined,
  platform: "linux",
  arch: "x64",
  title: "node",
  version: `v${VERSION}`,
  versions: { ...process.versions, node: VERSION, v8: "12.4.254.21" },
  loadEnvFile(path = ".env"): void {
    Object.assign(process.env, { ...parseEnv(readFileSync(path, "utf8")), ...process.env });
  },
  getBuiltinModule: (name: string): unknown => (isBuiltin(name) ? createRequire("/")(name) : undefined),
});
define(os, {
  platform: (): string => "linux",
  type: (): string => "Linux",
  arch: (): string => "x64",
  homedir: (): string => process.env.HOME ?? "/",
});
