// Runs the programs that a build needs, and ends the build when one fails.

import { type SpawnSyncOptions, spawnSync } from "node:child_process";

export function fail(why: string): never {
  console.error(why);
  process.exit(1);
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

/** Runs npm so that it runs no package's scripts. Without git it cannot prepare a git dependency either. */
export function npm(folder: string, args: string[], why: string): string {
  const safely = ["--ignore-scripts", "--git=toolcell-runs-no-git", "--no-bin-links"];
  const quietly = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  return run("npm", [...args, ...safely, ...quietly, "--prefix", folder], why, { cwd: folder });
}
