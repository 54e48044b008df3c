// Puts a server and its dependencies into an empty folder, and finds the script that starts it.

import { spawnSync } from "node:child_process";
import { cpSync, existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { basename, join, matchesGlob } from "node:path";
import { pathFrom } from "./place.ts";
import { fail, npm } from "./programs.ts";

export interface Installed {
  entry: string;
  package?: { name: string; version: string; integrity: string };
  /** Whether the file at this path, from the folder and with forward slashes, goes into the component. */
  isCarried(path: string): boolean;
}

interface Manifest {
  name?: string;
  main?: string;
  bin?: string | Record<string, string>;
  files?: string[];
}

type Locked = Record<string, { version: string; integrity?: string; resolved?: string; link?: boolean; dev?: boolean }>;

/** The runtime says that it is this platform, so packages look for their parts for it. */
const PLATFORM = ["--os=linux", "--cpu=x64", "--libc=glibc", "--omit=dev"];
const USUAL_ENTRIES = [
  "src/index.ts",
  "src/server.ts",
  "index.ts",
  "server.ts",
  "src/index.js",
  "index.js",
  "server.js",
];
/** What a project's folder may hold that is not meant to be handed on. */
const PRIVATE = /^(\..*|node_modules|toolcell\.(toml|lock)|id_(rsa|ed25519)|.*\.(env|pem|key|p12|pfx|db|sqlite3?))$/i;

function readJson<T>(file: string): T {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    return fail(`${basename(file)} cannot be read: ${error}`);
  }
}

/** A dependency can name a file or a folder of this machine, which must not get into the component. */
function install(root: string, what: string, ...specs: string[]): Locked {
  const why = `${what} cannot be installed, for the reason above`;
  npm(root, ["install", "--package-lock", "--save", "--save-exact", ...PLATFORM, ...specs], why);
  const { packages } = readJson<{ packages: Locked }>(join(root, "package-lock.json"));
  for (const [path, { resolved = "https:", link, dev }] of Object.entries(packages)) {
    if (dev || (!link && /^(https?|git[+\w]*):/.test(resolved))) continue;
    const name = path.replace(/^.*node_modules\//, "");
    fail(`${what} takes ${JSON.stringify(name)} from ${JSON.stringify(resolved)}; only published packages can be used`);
  }
  return packages;
}

/** The script that `npx` would run, unless `wanted` names another command. */
function commandOf(manifest: Manifest, wanted?: string): string | undefined {
  const [name, bin] = [manifest.name ?? "", manifest.bin ?? {}];
  const commands = typeof bin === "string" ? { [basename(name)]: bin } : bin;
  const scripts = [...new Set(Object.values(commands))];
  const script = !wanted && scripts.length === 1 ? scripts[0] : commands[wanted ?? basename(name)];
  if (script || (scripts.length === 0 && !wanted)) return script;
  const names = JSON.stringify(Object.keys(commands));
  return fail(`${name} has the commands ${names}; name the server's after the package, as in npm:${name}#COMMAND`);
}

export function installPackage(root: string, source: string): Installed {
  const [spec, command] = source.split("#");
  const name = spec.replace(/(?<=.)@.*/, "");
  const { version, integrity = "" } = install(root, spec, spec)[`node_modules/${name}`];
  const folder = join(root, "node_modules", name);
  const script = commandOf(readJson(join(folder, "package.json")), command);
  const entry = join(folder, script ?? fail(`${name} has no command to start, so it is a library and no server`));
  if (!existsSync(entry)) fail(`${name} lacks its command's file, which an install script may make; none is run`);
  return { entry, package: { name, version, integrity }, isCarried: (path) => path.startsWith("node_modules/") };
}

/** It is `undefined` outside a repository. The setting would let a repository have git start a program. */
function trackedFiles(folder: string): Set<string> | undefined {
  const listed = spawnSync("git", ["-c", "core.fsmonitor=false", "ls-files", "-z"], {
    cwd: folder,
    maxBuffer: 1 << 28,
  });
  return listed.status === 0 && listed.stdout.length > 0 ? new Set(String(listed.stdout).split("\0")) : undefined;
}

export function installProject(root: string, folder: string): Installed {
  const manifest = readJson<Manifest>(join(folder, "package.json"));
  const isTaken = (path: string): boolean =>
    path === folder || !(PRIVATE.test(basename(path)) || path.endsWith(".wasm") || lstatSync(path).isSymbolicLink());
  cpSync(folder, root, { recursive: true, filter: isTaken });
  install(root, "the project");

  // No build step is run, so a script that one would make is taken from its source.
  const named = commandOf(manifest) ?? manifest.main;
  const source = named?.replace(/^(\.\/)?(dist|build|lib|out)\//, "src/").replace(/\.([cm]?)js$/, ".$1ts");
  const candidates = [source, source?.replace("src/", ""), named, ...USUAL_ENTRIES].flatMap((it) => it ?? []);
  const entry = candidates.map((it) => join(root, it)).find((it) => statSync(it, { throwIfNoEntry: false })?.isFile());
  if (!entry) fail(`${folder} has none of ${candidates.join(", ")}; name the server's script as "bin" in package.json`);

  const tracked = trackedFiles(folder);
  const patterns = (manifest.files ?? []).map((it) => it.replace(/^\.?\/|\/$/g, "")).flatMap((it) => [it, `${it}/**`]);
  const isDeclared = (path: string): boolean => patterns.some((pattern) => matchesGlob(path, pattern));
  const which = `${tracked ? "git tracks or " : ""}package.json names under "files"`;
  console.error(`Building ${pathFrom(root, entry)}, with the data files that ${which}`);
  return {
    entry,
    isCarried: (path) => /^(node_modules\/|package\.json$)/.test(path) || !!tracked?.has(path) || isDeclared(path),
  };
}
