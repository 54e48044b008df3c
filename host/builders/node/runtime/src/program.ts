// Runs the server that the file carries. `../../bundle.ts` writes calls of these functions into it.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import native from "toolcell:native";
import { BYTECODE, ENTRY, OWN_FOLDER } from "../../layout.ts";
import { define, library } from "./define.ts";
import { dispatcherOn } from "./dispatcher.ts";
import { exit } from "./process.ts";
import { nativeAddOn } from "./unsupported.ts";

/** The `require` of one file, for the requests that the bundler could not follow. */
function requireFrom(file: string): NodeJS.Require {
  const real = createRequire(file);
  return Object.assign((name: string): unknown => (name.endsWith(".node") ? nativeAddOn(name) : real(name)), real);
}

createRequire("/").extensions[".node"] = (module, file): void => {
  module.exports = nativeAddOn(file);
};

function importMeta(filename: string): object {
  const resolve = (name: string): string => pathToFileURL(createRequire(filename).resolve(name)).href;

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
  if (process.env.PWD) process.chdir(process.env.PWD);
  process.argv.splice(0, 1, process.execPath, readFileSync(`${OWN_FOLDER}/${ENTRY}`, "utf8"));
  const run = native.runBytecode(`${OWN_FOLDER}/${BYTECODE}`) as (require: NodeJS.Require) => Promise<void>;
  run(requireFrom(process.argv[1])).catch((error) => library.handleUncaughtError(error));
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

define(globalThis, { __toolcell: { start, finish, main, requireFrom, importMeta, nativeAddOn, dispatcherOn } }, false);
