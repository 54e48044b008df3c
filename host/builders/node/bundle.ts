// Joins a server's modules into one script, in which each file still finds itself where it lay.

import { readFileSync, realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, extname, isAbsolute, relative, sep } from "node:path";
import {
  build,
  type OnLoadResult,
  type OnResolveArgs,
  type OnResolveResult,
  type PluginBuild,
  transform,
} from "esbuild";
import { OWN_FOLDER } from "./layout.ts";
import { fail } from "./programs.ts";
import { CONNECTING, REPLACEMENT } from "./undici.ts";

/** A file with none of these needs to know nothing of its place. */
const NEEDS_PLACE = /__dirname|__filename|import\.meta|module\.parent|\brequire\b(?!\(\s*("[^"\n]*"|'[^'\n]*')\s*\))/;
const MODULE_SYNTAX = /^\s*(import|export)(\s+\w|\s*[{*"'])|\bimport\.meta\b/m;
/** These packages search the disk for an add-on that an install script has built. */
const ADD_ON_FINDERS = ["bindings", "node-gyp-build", "node-gyp-build-optional-packages"];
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

export function guestPath(root: string, file: string): string {
  return `${OWN_FOLDER}/${relative(root, file).replaceAll(sep, "/")}`;
}

class Bundler {
  /** For each thing that no cell can do, the packages that may try it. */
  readonly seen = new Map<string, Set<string>>();
  readonly #root: string;
  readonly #entry: string;

  constructor(root: string, entry: string) {
    [this.#root, this.#entry] = [root, realpathSync(entry)];
  }

  #note(what: string, file: string): void {
    const name = guestPath(this.#root, file).match(/.*node_modules\/((@[^/]+\/)?[^/]+)/)?.[1] ?? "the server";
    if (name !== "undici") this.seen.set(what, (this.seen.get(what) ?? new Set<string>()).add(name));
  }

  /** A package must not get a file of this machine into its component by importing it. */
  #isInside(file: string): boolean {
    const path = relative(this.#root, realpathSync(file));
    return !isAbsolute(path) && path.split(sep)[0] !== "..";
  }

  async resolve(
    bundler: PluginBuild,
    { path, pluginData, ...rest }: OnResolveArgs,
  ): Promise<OnResolveResult | undefined> {
    if (pluginData) return undefined;
    const { importer, kind, resolveDir } = rest;
    const standIn = (code: string): OnResolveResult => ({ namespace: "stand-in", path: code });
    if (isBuiltin(path)) return standIn(`module.exports = __builtin("node:${path.replace("node:", "")}")`);
    const isFinder = ADD_ON_FINDERS.includes(path);
    const found = isFinder ? undefined : await bundler.resolve(path, { importer, kind, resolveDir, pluginData: true });
    if (isFinder || path.endsWith(".node") || found?.path.endsWith(".node")) {
      this.#note("loads a native add-on", importer);
      const addOn = `__toolcell.nativeAddOn(${JSON.stringify(`of ${guestPath(this.#root, importer)}`)})`;
      return standIn(`module.exports = ${isFinder ? "() => " : ""}${addOn}`);
    }
    if (found?.namespace === "file" && this.#isInside(found.path)) {
      // A package may say that importing it has no effect, although its command is all effect.
      return { path: found.path, sideEffects: found.sideEffects || found.path === this.#entry };
    }
    // Node fails when it comes to such an import, and many are optional.
    const code = kind === "require-call" ? "MODULE_NOT_FOUND" : "ERR_MODULE_NOT_FOUND";
    return standIn(
      `module.exports = {}; throw Object.assign(new Error(${JSON.stringify(`Cannot find module '${path}'`)}), { code: "${code}" })`,
    );
  }

  async load(file: string): Promise<OnLoadResult> {
    if (!this.#isInside(file)) return { errors: [{ text: "it imports a file from outside its packages" }] };
    if (CONNECTING.test(file)) return { contents: REPLACEMENT };
    const extension = extname(file);
    const contents = readFileSync(file, "utf8");
    if (extension === ".json") return { contents, loader: "json" };
    if (!/^(\.[cm]?[jt]s|\.[jt]sx|)$/.test(extension) && file !== this.#entry) {
      return { contents: `throw new Error(${JSON.stringify(`Cannot import ${basename(file)}, which is no script`)})` };
    }
    for (const [what, ...signs] of IMPOSSIBLE) if (signs.every((sign) => sign.test(contents))) this.#note(what, file);
    const loader = extension.includes("ts") ? (extension === ".tsx" ? "tsx" : "ts") : "js";
    return { contents: NEEDS_PLACE.test(contents) ? await this.#placed(file, contents, loader) : contents, loader };
  }

  /** esbuild marks the names that the file does not declare itself, and each mark is then filled in. */
  async #placed(file: string, contents: string, loader: "js" | "ts" | "tsx"): Promise<string> {
    const path = guestPath(this.#root, file);
    const [quoted, isEntry] = [JSON.stringify(path), file === this.#entry];
    const hasRequire = loader !== "js" || file.endsWith(".cjs") || !MODULE_SYNTAX.test(contents);
    const commonJs = {
      require: "__toolcell_require",
      __filename: quoted,
      __dirname: JSON.stringify(path.slice(0, path.lastIndexOf("/"))),
      "module.parent": isEntry ? "null" : "globalThis",
    };
    const define = { "import.meta": "__toolcell_meta", ...(hasRequire && commonJs) };
    const { code } = await transform(contents, { loader, define, sourcefile: path, keepNames: loader !== "js" });
    return code
      .replace(/\b__toolcell_require(?=\(\s*(\/\*.*?\*\/\s*)?"[^"\n]*"\s*\))/g, "require")
      .replace(/\b__toolcell_require\.main\b/g, () => (isEntry ? "module" : "__toolcell.main"))
      .replace(/\b__toolcell_require\b/g, () => `__toolcell.requireFrom(${quoted})`)
      .replace(/\b__toolcell_meta\b/g, () => `__toolcell.importMeta(${quoted})`);
  }
}

/** The script's value is a function, which takes the runtime's `require` and runs the server. */
export async function bundle(root: string, entry: string): Promise<{ script: string; notes: string[] }> {
  const bundler = new Bundler(root, entry);
  const setup = (hooks: PluginBuild): void => {
    hooks.onResolve({ filter: /./ }, (request) => bundler.resolve(hooks, request));
    hooks.onLoad({ filter: /./, namespace: "stand-in" }, ({ path }) => ({ contents: path }));
    hooks.onLoad({ filter: /./, namespace: "file" }, ({ path }) => bundler.load(path));
  };
  const bundled = await build({
    stdin: { contents: `import ${JSON.stringify(entry)}`, resolveDir: root },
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
    minifyWhitespace: true,
    lineLimit: 400,
    legalComments: "none",
    logLevel: "error",
    plugins: [{ name: "toolcell", setup }],
  }).catch(() => fail("the server cannot be bundled, for the reason above"));
  const notes = [...bundler.seen].map(
    ([what, names]) => `there is code that ${what} in ${[...names].sort().join(", ")}; that fails if it is used`,
  );
  // A script, unlike a module, lets CommonJS files stay out of strict mode.
  const script = `(async function (__builtin) { const require = __builtin; ${bundled.outputFiles[0].text}\n})`;
  return { script, notes: notes.sort() };
}
