// Runs the programs that a build needs, and ends the build when one fails.

import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename } from "node:path";

export function fail(why: string): never {
  console.error(why);
  process.exit(1);
}

export function readJson<T>(file: string): T {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    return fail(`${basename(file)} cannot be read: ${error}`);
  }
}

/** Gives the program's stdout. Its stderr goes to the user, and `why` follows that if it fails. */
export function run(program: string, args: string[], why: string, options: SpawnSyncOptions = {}): string {
  const result = spawnSync(program, args, { stdio: ["ignore", "pipe", "inherit"], maxBuffer: 1 << 28, ...options });
  if (result.error) fail(`cannot run \`${program}\` (${result.error.message}); ${why}`);
  return result.status === 0 ? String(result.stdout) : fail(why);
}

export function succeeds(program: string, args: string[]): boolean {
  return spawnSync(program, args, { stdio: "ignore" }).status === 0;
}

/**
 * Keeps npm from starting any program. `--ignore-scripts` is not enough: to unpack a dependency from a repository, npm
 * runs git, another npm with that repository's settings, and its `prepare` script.
 */
const NO_PROGRAMS = `
  import { ChildProcess } from "node:child_process";
  if (/npm(-cli\\.js)?$/.test(process.argv[1])) ChildProcess.prototype.spawn = () => {
    throw new Error("a dependency comes from a repository, and would have to be built; toolcell runs no package's code");
  };`;

export function npm(folder: string, args: string[], why: string): string {
  const options = ["--ignore-scripts", "--no-bin-links", "--no-audit", "--no-fund", "--no-update-notifier"];
  const guard = `--import=data:text/javascript,${encodeURIComponent(NO_PROGRAMS).replaceAll("'", "%27")}`;
  const env = { ...process.env, NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} ${guard}` };
  return run("npm", [...args, ...options, "--loglevel=error", "--prefix", folder], why, { cwd: folder, env });
}
