// Joins a server's modules into one script, in which each file still finds itself where it lay.

import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, dirname, extname, join, relative } from "node:path";
import {
  build,
  type OnLoadResult,
  type OnResolveArgs,
  type OnResolveResult,
  type OutputFile,
  type PluginBuild,
} from "esbuild";
import { guestPath, isModule, NEEDS_PLACE, packageOf, pathFrom, placed } from "./place.ts";
import { fail } from "./programs.ts";
import type { Bundled, Project } from "./project.ts";
import { CONNECTING, REPLACEMENT } from "./undici.ts";

/** These packages search the disk for an add-on that an install script has built. */
const ADD_ON_FINDERS = ["bindings", "node-gyp-build", "node-gyp-build-optional-packages"];
/** pino hands its lines to a thread of this package. Here they go to the log. */
const THREAD_STREAM = `module.exports = class extends __builtin("node:events") {
  write(line) { return process.stderr.write(line); }
  flush(done) { done?.(); }
  flushSync() {} end() {} ref() {} unref() {}
}`;
const COMPUTED_LOAD = /(?<![.\w])(import|require)\(\s*(?!(\/\*.*?\*\/\s*)?("[^"\n]*"|'[^'\n]*'|`[^`$]*`)\s*[,)])[^\s)]/;
/** esbuild takes such an import for all the files that it could match, in the folder that it starts with. */
const IMPORT_PATTERN = /(?<=\bimport\(\s*)(?=(?:`(\.\.?\/[^`$]*)\$\{|["'](\.\.?\/[^"']*)["']\s*\+))/g;
/** What no cell can do, with the signs of a file that does it. */
const IMPOSSIBLE: [what: string, ...signs: RegExp[]][] = [
  ["starts processes", /["'](node:)?child_process["']/],
  [
    "opens raw sockets",
    /["'](node:)?(net|tls|dgram|http2)["']/,
    /\b(net|tls|dgram|http2)\w*\)?\.(connect|create(Connection|Socket))\b/,
  ],
  ["starts threads", /["'](node:)?worker_threads["']/, /new [\w.]*Worker\(/],
  ["runs WebAssembly", /WebAssembly\.(instantiate|compile)\b/],
];

/** Gives the code that takes the place of a file, if any does. */
type StandIn = (file: string) => string | undefined;

class Bundler {
  /** For each thing that no cell can do, the packages that may try it. */
  readonly seen = new Map<string, Set<string>>();
  readonly sources = new Map<string, string>();
  /** It has the files that an import names, unlike those that only match a pattern. */
  readonly imported = new Set<string>();
  readonly #root: string;
  readonly #entry: string;
  readonly #ownPackage: string;
  readonly #project: Project;
  readonly #standIn: StandIn;
  #listsFolders = false;
  #computesPaths = false;

  constructor(project: Project, standIn: StandIn) {
    this.#standIn = standIn;
    [this.#root, this.#entry, this.#project] = [project.root, realpathSync(project.entry), project];
    this.#ownPackage = packageOf(project.root, this.#entry);
  }

  #note(what: string, file: string): void {
    const name = guestPath(this.#root, file).match(/.*node_modules\/((@[^/]+\/)?[^/]+)/)?.[1] ?? "its own code";
    if (name !== "undici") this.seen.set(what, (this.seen.get(what) ?? new Set<string>()).add(name));
  }

  async resolve(bundler: PluginBuild, request: OnResolveArgs): Promise<OnResolveResult | undefined> {
    const { path, importer, kind, resolveDir } = request;
    if (request.pluginData) return undefined;
    const find = (folder: string): Promise<OnResolveResult> =>
      bundler.resolve(path, { importer, kind, resolveDir: folder, pluginData: true });
    const ofProject = await this.#project.resolve?.(request, find);
    if (ofProject) {
      this.imported.add(ofProject.path ?? "");
      return ofProject;
    }
    const standIn = (code: string): OnResolveResult => ({ namespace: "stand-in", path: code });
    if (isBuiltin(path)) return standIn(`module.exports = __builtin("node:${path.replace("node:", "")}")`);
    if (path === "thread-stream") return standIn(THREAD_STREAM);
    const isFinder = ADD_ON_FINDERS.includes(path);
    const found = isFinder ? undefined : await find(resolveDir);
    if (isFinder || path.endsWith(".node") || found?.path?.endsWith(".node")) {
      this.#note("loads a native add-on", importer);
      const addOn = `__toolcell.nativeAddOn(${JSON.stringify(`of ${guestPath(this.#root, importer)}`)})`;
      return standIn(`module.exports = ${isFinder ? "() => " : ""}${addOn}`);
    }
    // esbuild must find the file itself, or it loses sight of the package's type and of tsconfig.json.
    if (found?.path && found.namespace === "file" && this.#project.mayImport(found.path, importer)) {
      this.imported.add(found.path);
      return undefined;
    }
    // Node fails when it comes to such an import, and many are optional.
    const code = kind === "require-call" ? "MODULE_NOT_FOUND" : "ERR_MODULE_NOT_FOUND";
    return standIn(
      `module.exports = {}; throw Object.assign(new Error(${JSON.stringify(`Cannot find module '${path}'`)}), { code: "${code}" })`,
    );
  }

  async load(file: string): Promise<OnLoadResult> {
    const standIn = this.#standIn(file);
    if (standIn) {
      // Its package's licence goes with the bundle all the same.
      this.sources.set(file, "");
      return { contents: standIn };
    }
    const isAllowed = this.imported.has(file) || this.#project.mayImport(file);
    if (!isAllowed) return { errors: [{ text: "it imports a file from outside its packages" }] };
    if (CONNECTING.test(file)) return { contents: REPLACEMENT };
    const extension = extname(file);
    const contents = readFileSync(file, "utf8");
    const refused = (why: string): OnLoadResult => ({
      contents: `module.exports = {}; throw new Error(${JSON.stringify(`Cannot import ${basename(file)}, ${why}`)})`,
    });
    if (extension === ".json") {
      if (!this.#project.isListed(pathFrom(this.#root, file)) && !this.imported.has(file))
        return refused('as git does not track it, and package.json does not name it under "files"');
      return { contents: `module.exports = JSON.parse(${JSON.stringify(contents.replace(/^\uFEFF/, ""))})` };
    }
    const isScript = /^\.([cm]?[jt]s|[jt]sx)$/.test(extension) || contents.startsWith("#!") || file === this.#entry;
    if (!isScript) return refused("which is no script");
    this.sources.set(file, contents);
    const isOwn = packageOf(this.#root, file) === this.#ownPackage;
    if (isOwn || relative(this.#root, file).includes("mcp")) {
      this.#listsFolders ||= contents.includes("readdir");
      this.#computesPaths ||= COMPUTED_LOAD.test(contents);
    }
    for (const [what, ...signs] of IMPOSSIBLE) if (signs.every((sign) => sign.test(contents))) this.#note(what, file);
    const loader = extension.includes("ts") ? (extension === ".tsx" ? "tsx" : "ts") : "js";
    // The bundler would give up on a pattern without a folder, where Node fails only if it comes to the import.
    const code = contents.replace(IMPORT_PATTERN, (_, inTemplate, inString) =>
      existsSync(join(dirname(file), dirname(`${inTemplate ?? inString}x`))) ? "" : "__toolcell.nothing + ",
    );
    const isEntry = file === this.#entry && !this.#project.launcher;
    if (!NEEDS_PLACE.test(code)) return { contents: code, loader };
    return placed(this.#root, file, isEntry, code, loader).then(
      (contents) => ({ contents, loader }),
      (failure) => ({ errors: failure.errors ?? [{ text: String(failure) }] }),
    );
  }

  /** Whether the server may load its own scripts by computed paths, as frameworks do that discover tools. */
  get discoversScripts(): boolean {
    return this.#listsFolders && this.#computesPaths;
  }

  /** Code that puts each script beside the entry into the runtime's table, to be loaded when it is asked for. */
  scriptTable(): string {
    const folder = dirname(this.#entry);
    const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
    const scripts = paths.filter((path) => /\.[cm]?js$/.test(path) && !/node_modules|\.(test|spec)\./.test(path));
    const row = (file: string): string => {
      const quoted = JSON.stringify(file);
      const forRequire = isModule(this.#root, file) ? "" : `require: () => require(${quoted})`;
      return `__toolcell.bundled[${JSON.stringify(guestPath(this.#root, file))}] = { import: () => import(${quoted}), ${forRequire} };`;
    };
    const files = scripts.map((path) => join(folder, path));
    return files
      .filter((file) => file !== this.#entry)
      .map(row)
      .join("\n");
  }
}

/** `table` is code that runs before the server. */
async function joined({ root, entry, launcher }: Project, bundler: Bundler, table: string): Promise<OutputFile[]> {
  const setup = (hooks: PluginBuild): void => {
    hooks.onResolve({ filter: /^toolcell:table$/ }, () => ({ namespace: "table", path: "table" }));
    hooks.onLoad({ filter: /./, namespace: "table" }, () => ({ contents: table, resolveDir: root }));
    hooks.onResolve({ filter: /./ }, (request) => bundler.resolve(hooks, request));
    hooks.onLoad({ filter: /./, namespace: "stand-in" }, ({ path }) => ({ contents: path }));
    hooks.onLoad({ filter: /./, namespace: "file" }, ({ path }) => bundler.load(path));
  };
  // A package may say that importing it has no effect, although its command is all effect. So its exports are used.
  const start = launcher ?? `import * as all from ${JSON.stringify(entry)}; __toolcell.main.exports = all`;
  const bundled = await build({
    stdin: { contents: `import "toolcell:table"; ${start}`, resolveDir: root },
    absWorkingDir: root,
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
    target: "es2024",
    // With a list here, esbuild leaves out the condition `module`, which Node does not have.
    conditions: ["module-sync"],
    // Errors take their names from their classes, which the bundler may rename.
    keepNames: true,
    // A tool's author gets the lines of their own files in a stack.
    ...(launcher ? { sourcemap: "external", sourcesContent: false } : { minifyWhitespace: true, lineLimit: 400 }),
    outfile: "bundle.js",
    legalComments: "none",
    logLevel: table ? "silent" : "error",
    plugins: [{ name: "toolcell", setup }],
  });
  return bundled.outputFiles;
}

export async function bundle(project: Project, standIn: StandIn): Promise<Bundled> {
  const bundler = new Bundler(project, standIn);
  const attempt = (table: string): Promise<OutputFile[]> => joined(project, bundler, table);
  const plain = await attempt("").catch(() => fail("the code cannot be bundled, for the reason above"));
  // A script that is never loaded may be broken. The runtime then loads the others from their files.
  const files = bundler.discoversScripts ? await attempt(bundler.scriptTable()).catch(() => plain) : plain;
  const [code, sourceMap] = [".js", ".map"].map((ending) => files.find(({ path }) => path.endsWith(ending))?.text);
  const notes = [...bundler.seen].map(
    ([what, names]) => `there is code that ${what} in ${[...names].sort().join(", ")}; that fails if it is used`,
  );
  // A script, unlike a module, lets CommonJS files stay out of strict mode.
  const script = `(async function (__builtin) { const require = __builtin; ${code}\n})`;
  return { script, sourceMap, notes: notes.sort(), sources: bundler.sources, imported: bundler.imported };
}
