// Chooses the files of a project that go into its component: those that it declares, Git tracks, or its source names.

import { spawnSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, matchesGlob, sep } from "node:path";
import { pathFrom } from "./place.ts";

/** These may hold secrets or the author's own data, so they are taken only if `files` names each by itself. */
const PRIVATE =
  /(^|\/)(\.[^/]*(\/.*)?|toolcell\.(toml|lock)|id_(rsa|ed25519)|(client_secret[^/]*|credentials|secrets?|token)\.(json|toml|ya?ml))$|\.(env|pem|key|p12|pfx|duckdb|(db|sqlite3?)(-wal|-shm|-journal)?)$/i;
const PRIVATE_CONTENT = /^SQLite format 3|-----BEGIN [A-Z ]*PRIVATE KEY/;
const NEVER = /(^|\/)(node_modules|\.git)(\/|$)|\.wasm$/;
const SCRIPT = /\.([cm]?[jt]s|[jt]sx)$|(^|\/)(package(-lock)?|tsconfig)\.json$/;
/** One text, or several with commas between them. */
const TEXT = /"([^"\n]{1,200})"|'([^'\n]{1,200})'|`([^`\n]{1,200})`/g;
const TEXTS = new RegExp(`(?:${TEXT.source})(?:\\s*,\\s*(?:${TEXT.source}))*`, "g");
/** A word such as "data" has many uses. It stands for a folder only after one of these. */
const BEFORE_A_PATH = /\b(join|resolve|URL|readdir(Sync)?)\(.*$/;
const MOST_NAMED = 10;

/** The setting would let a repository have git start a program. */
function git(folder: string, args: string[], input?: string): string[] {
  const { stdout } = spawnSync("git", ["-c", "core.fsmonitor=false", ...args, "-z"], {
    cwd: folder,
    input,
    maxBuffer: 1 << 28,
  });
  return String(stdout ?? "")
    .split("\0")
    .slice(0, -1);
}

function sayWhich(what: string, paths: string[]): void {
  const names = paths.sort().map((path) => JSON.stringify(path).slice(1, -1));
  const more = names.length > MOST_NAMED ? `, and ${names.length - MOST_NAMED} more` : "";
  if (names.length > 0) console.error(`${what} ${names.slice(0, MOST_NAMED).join(", ")}${more}`);
}

export class DataFiles {
  readonly #root: string;
  readonly #declared: string[];
  readonly #tracked: Set<string>;

  /** A lone file may lie in a repository that is about something else, so Git is asked only about a project. */
  constructor(root: string, declared: string[], isProject: boolean) {
    this.#root = root;
    this.#declared = declared.map((pattern) => pattern.replace(/^\.?\/|\/$/g, ""));
    this.#tracked = new Set(isProject ? git(root, ["ls-files"]) : []);
  }

  isListed(path: string): boolean {
    return (
      this.#declared.includes(path) || (!PRIVATE.test(path) && (this.#tracked.has(path) || this.#isDeclared(path)))
    );
  }

  /** `sources` has the text of each of the project's own scripts, by its file. */
  choose(sources: Map<string, string>): Map<string, string> {
    const named = [...sources]
      .flatMap(([file, text]) => [...this.#namedIn(file, text)])
      .flatMap((it) => this.#filesAt(it));
    const declared = this.#declared.length > 0 ? this.#filesAt("").filter((path) => this.#isDeclared(path)) : [];
    // What Git is told to ignore is often local settings. That says nothing if it ignores the whole project.
    const ignored = named.length > 0 ? git(this.#root, ["check-ignore", "--stdin"], [".", ...named].join("\0")) : [];
    const isIgnored = (path: string): boolean =>
      ignored[0] !== "." && ignored.includes(path) && !this.#isDeclared(path);
    const found = new Set([...named, ...declared, ...[...this.#tracked].flatMap((path) => this.#filesAt(path))]);
    const isSafe = (path: string): boolean =>
      !PRIVATE.test(path) &&
      !isIgnored(path) &&
      (SCRIPT.test(path) || !PRIVATE_CONTENT.test(readFileSync(join(this.#root, path), "latin1")));
    const { taken = [], leftOut = [] } = Object.groupBy(found, (path) =>
      this.#declared.includes(path) || isSafe(path) ? "taken" : "leftOut",
    );
    sayWhich(
      "Taking the data files",
      taken.filter((path) => !SCRIPT.test(path)),
    );
    const remedy = 'Leaving out what may be private, unless package.json names it under "files":';
    sayWhich(
      remedy,
      leftOut.filter((path) => !path.startsWith(".git")),
    );
    return new Map(taken.map((path) => [path, join(this.#root, path)]));
  }

  #isDeclared(path: string): boolean {
    return this.#declared.some((pattern) => matchesGlob(path, pattern) || matchesGlob(path, `${pattern}/**`));
  }

  /** A link is not followed, as it could lead out of the project. */
  #kindOf(path: string): "file" | "folder" | undefined {
    try {
      const status = NEVER.test(path) ? undefined : lstatSync(join(this.#root, path));
      const isReachable = !path.includes("/") || this.#kindOf(dirname(path)) === "folder";
      return !isReachable ? undefined : status?.isFile() ? "file" : status?.isDirectory() ? "folder" : undefined;
    } catch {
      // Most texts in a source are no paths at all.
      return undefined;
    }
  }

  #filesAt(path: string): string[] {
    const kind = this.#kindOf(path);
    if (kind !== "folder") return kind ? [path] : [];
    return readdirSync(join(this.#root, path)).flatMap((name) => this.#filesAt(path ? `${path}/${name}` : name));
  }

  *#namedIn(file: string, source: string): Generator<string> {
    for (const line of source.split("\n").filter((line) => !/^\s*(\/\/|\*|import\s)/.test(line))) {
      for (const { 0: found, index } of line.matchAll(TEXTS)) {
        const texts = [...found.matchAll(TEXT)].map(([quoted]) => quoted.slice(1, -1));
        for (const folder of new Set([dirname(file), this.#root])) {
          yield* this.#pathFor(folder, texts, BEFORE_A_PATH.test(line.slice(0, index)));
        }
      }
    }
  }

  /** It takes as many of the texts as lead to something, since the last may be an encoding. */
  #pathFor(folder: string, texts: string[], mayBeFolder: boolean): string[] {
    for (let count = texts.length; count > 0; count--) {
      // Of `${here}/pages/${name}.html` the folder is known.
      const joined = texts
        .slice(0, count)
        .join("/")
        .replace(/^\$\{[^}]*\}\//, "");
      const [known, computed] = joined.split(/\/[^/]*\$\{/, 2);
      const file = join(folder, known);
      const isInside = file.startsWith(this.#root + sep) && (!known.startsWith("/") || /\.\w+$/.test(known));
      const path = pathFrom(this.#root, file);
      const kind = isInside && path ? this.#kindOf(path) : undefined;
      if (kind === "file" || (kind && (mayBeFolder || computed !== undefined))) return [path];
    }
    return [];
  }
}
