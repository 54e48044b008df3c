#!/usr/bin/env node
// Runs the binary for this platform, which lies beside this file. So an installation runs no script and fetches nothing.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { fileURLToPath } from "node:url";

const platform = `${process.platform}-${process.arch}`;
const name = process.platform === "win32" ? "toolcell.exe" : "toolcell";
const binary = fileURLToPath(new URL(`${platform}/${name}`, import.meta.url));
if (!existsSync(binary)) {
  console.error(`This package has no toolcell for ${platform}; build one with \`cargo install\`.`);
  process.exit(1);
}

// Where Node can make way for the binary, no signal has to be passed on. Older versions and Windows cannot.
if (process.platform !== "win32") process.execve?.(binary, [binary, ...process.argv.slice(2)], process.env);

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
