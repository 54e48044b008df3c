// Puts a server and its dependencies into an empty folder, and finds the script that starts it.

import { cpSync, existsSync, lstatSync, realpathSync, statSync } from "node:fs";
import { basename, isAbsolute, join, relative, sep } from "node:path";
import { filesIn } from "./archive.ts";
import { DataFiles } from "./data-files.ts";
import { guestPath, pathFrom } from "./place.ts";
import { fail, npm, readJson } from "./programs.ts";
import type { Project } from "./project.ts";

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

function isInside(root: string, file: string): boolean {
  const path = relative(root, realpathSync(file));
  return !isAbsolute(path) && path.split(sep)[0] !== "..";
}

function installedAt(root: string, entry: string): Pick<Project, "root" | "entry" | "script" | "mayImport"> {
  return { root, entry, script: guestPath(root, entry), mayImport: (file) => isInside(root, file) };
}

function packagesIn(root: string): Map<string, string> {
  return existsSync(join(root, "node_modules")) ? filesIn(root, join(root, "node_modules")) : new Map();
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

export function installPackage(root: string, source: string): Project {
  const [spec, command] = source.split("#");
  const name = spec.replace(/(?<=.)@.*/, "");
  const { version, integrity = "" } = install(root, spec, spec)[`node_modules/${name}`];
  const folder = join(root, "node_modules", name);
  const script = commandOf(readJson(join(folder, "package.json")), command);
  const entry = join(folder, script ?? fail(`${name} has no command to start, so it is a library and no server`));
  if (!existsSync(entry)) fail(`${name} lacks its command's file, which an install script may make; none is run`);
  return {
    ...installedAt(root, entry),
    isListed: (path) => path.startsWith("node_modules/"),
    pack: async () => ({ files: packagesIn(root), manifest: { package: { name, version, integrity } } }),
  };
}

export function installProject(root: string, folder: string): Project {
  const manifest = readJson<Manifest>(join(folder, "package.json"));
  // npm would obey a hidden file such as `.npmrc`.
  const isTaken = (path: string): boolean =>
    path === folder || !(/^(\..*|node_modules|.*\.wasm)$/.test(basename(path)) || lstatSync(path).isSymbolicLink());
  cpSync(folder, root, { recursive: true, filter: isTaken });
  install(root, "the project");

  // No build step is run, so a script that one would make is taken from its source.
  const named = commandOf(manifest) ?? manifest.main;
  const source = named?.replace(/^(\.\/)?(dist|build|lib|out)\//, "src/").replace(/\.([cm]?)js$/, ".$1ts");
  const candidates = [source, source?.replace("src/", ""), named, ...USUAL_ENTRIES].flatMap((it) => it ?? []);
  const entry = candidates.map((it) => join(root, it)).find((it) => statSync(it, { throwIfNoEntry: false })?.isFile());
  if (!entry) fail(`${folder} has none of ${candidates.join(", ")}; name the server's script as "bin" in package.json`);

  console.error(`Building ${pathFrom(root, entry)}`);
  const original = realpathSync(folder);
  const data = new DataFiles(original, manifest.files ?? [], true);
  return {
    ...installedAt(root, entry),
    isListed: (path) => /^(node_modules\/|package\.json$)/.test(path) || data.isListed(path),
    async pack({ sources }) {
      const own = [...sources].filter(([file]) => isInside(root, file) && !file.includes(`${sep}node_modules${sep}`));
      const taken = data.choose(new Map(own.map(([file, text]) => [join(original, relative(root, file)), text])));
      return { files: new Map([...taken, ...packagesIn(root), ["package.json", join(root, "package.json")]]) };
    },
  };
}
