// Makes a component of a Node server: the runtime, and after it the server's bytecode and files.
//
// Usage: build.ts SOURCE OUTPUT RUNTIME, where SOURCE is npm:NAME[@VERSION][#COMMAND] or a project's folder.
// No code of the server or of its dependencies runs here.

import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { archive } from "./archive.ts";
import { bundle } from "./bundle.ts";
import { Engine } from "./engine.ts";
import { installPackage, installProject } from "./install.ts";
import { BYTECODE, ENTRY, MANIFEST, SECTION } from "./layout.ts";
import { guestPath } from "./place.ts";
import { fail } from "./programs.ts";
import { customSection, mainModule, sectionsOf } from "./wasm.ts";

const [source, output, runtimeFile] = process.argv.slice(2);
const root = realpathSync(mkdtempSync(join(tmpdir(), "toolcell-build-")));
process.on("exit", () => rmSync(root, { recursive: true }));

const installed = source.startsWith("npm:") ? installPackage(root, source.slice(4)) : installProject(root, source);
const { script, notes } = await bundle(root, installed);
const entry = guestPath(root, installed.entry);
const runtime = readFileSync(runtimeFile);

function compile(): Buffer {
  try {
    return new Engine(mainModule(sectionsOf(runtime)).body).step("toolcell_compile", entry, script);
  } catch (error) {
    return fail(`the server's code cannot be compiled: ${(error as Error).message.slice(0, 2000)}`);
  }
}

const manifest = { kind: "server", package: installed.package, notes };
const own = { [MANIFEST]: Buffer.from(JSON.stringify(manifest)), [ENTRY]: Buffer.from(entry), [BYTECODE]: compile() };
writeFileSync(output, Buffer.concat([runtime, customSection(SECTION, archive(root, installed.isCarried, own))]));
