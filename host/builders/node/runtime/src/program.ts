// Runs the server that the file carries. `../../bundle.ts` writes calls of these functions into it.

import { readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import native from "toolcell:native";
import { BYTECODE, ENTRY, OWN_FOLDER, TOOL_SCRIPT } from "../../layout.ts";
import { define, library } from "./define.ts";
import { dispatcherOn } from "./dispatcher.ts";
import { afterPromises, watchWork } from "./pending-work.ts";
import { exit } from "./process.ts";
import { onInput } from "./stdio.ts";
import { nativeAddOn } from "./unsupported.ts";

/** The server's own scripts by their paths, if it loads any by a computed one. The bundle fills this in. */
const bundled: Record<string, { import(): Promise<unknown>; require?(): unknown }> = Object.create(null);

/** The modules that `../../ahead.ts` has loaded into a tool's copy of the runtime, by their keys. */
const ahead: Record<string, object> = {};
const builtin = createRequire("/");

/** The patched engine asks this first, for each `import()` that the bundler could not follow. */
function importBundled(name: unknown): Promise<unknown> | undefined {
  const text = String(name);
  return bundled[text.startsWith("file:///") ? fileURLToPath(text) : text]?.import();
}

/** The `require` of one file, for the requests that the bundler could not follow. */
function requireFrom(file: string): NodeJS.Require {
  const real = createRequire(file);
  const load = (name: string): unknown => {
    if (name.endsWith(".node")) return nativeAddOn(name);
    const fromBundle = /^[./]/.test(name) && bundled[real.resolve(name)]?.require;
    return fromBundle ? fromBundle() : real(name);
  };
  return Object.assign(load, real);
}

createRequire("/").extensions[".node"] = (module, file): void => {
  module.exports = nativeAddOn(file);
};

function importMeta(filename: string): object {
  const resolve = (name: string): string => {
    if (isBuiltin(name)) return `node:${name.replace("node:", "")}`;
    const isPath = /^(\.{0,2}\/|file:)/.test(name);
    return (isPath ? new URL(name, pathToFileURL(filename)) : pathToFileURL(createRequire(filename).resolve(name)))
      .href;
  };
  return {
    url: pathToFileURL(filename).href,
    filename,
    dirname: dirname(filename),
    main: filename === main.filename,
    resolve,
  };
}

function start(): void {
  native.limitStack();
  const isTool = Object.keys(ahead).length > 0;
  process.chdir(process.env.PWD ?? "/");
  const script = isTool ? `${OWN_FOLDER}/${TOOL_SCRIPT}` : readFileSync(`${OWN_FOLDER}/${ENTRY}`, "utf8");
  process.argv.splice(0, 1, process.execPath, script);
  const run = native.runBytecode(`${OWN_FOLDER}/${BYTECODE}`, isTool) as (require: unknown) => Promise<void>;
  run(isTool ? builtin : requireFrom(script)).catch((error) => library.handleUncaughtError(error));
}

function finish(): void {
  process.emit("beforeExit", Number(process.exitCode ?? 0));
  setImmediate(exit);
}

/** This is `require.main` in all files but the first. */
const main = {
  get filename(): string {
    return process.argv[1];
  },
};

/** The SDK's half that runs in a cell uses these. */
export const forSdk = { onInput, readStdin: native.readStdin, write: native.write, afterPromises, watchWork };

const forBundle = { main, bundled, ahead, builtin, nothing: "", requireFrom, importMeta, nativeAddOn, dispatcherOn };
const __toolcell = { start, finish, forSdk, ...forBundle };
define(globalThis, { __toolcell, __toolcell_import: importBundled }, false);
