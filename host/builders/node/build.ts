// Makes a component of JavaScript or TypeScript: the runtime, and after it the program's bytecode and files.
//
// Usage: build.ts SOURCE OUTPUT RUNTIME, where SOURCE is npm:NAME[@VERSION][#COMMAND], server:FOLDER or tool:PATH.
// No code of the program or of its dependencies runs here.

import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadAhead, waysIntoZod } from "./ahead.ts";
import { archive } from "./archive.ts";
import { bundle } from "./bundle.ts";
import { Engine } from "./engine.ts";
import { installPackage, installProject } from "./install.ts";
import { BYTECODE, ENTRY, MANIFEST, MOST_SENT, SECTION } from "./layout.ts";
import { fail } from "./programs.ts";
import type { Project } from "./project.ts";
import { openTool } from "./tool.ts";
import { customSection, mainModule, sectionsOf } from "./wasm.ts";

const [source, output, runtimeFile] = process.argv.slice(2);
const [, kind, named] = source.match(/^(\w+):(.*)$/s) ?? [];

function open(): Project {
  if (kind === "tool") return openTool(named);
  const root = realpathSync(mkdtempSync(join(tmpdir(), "toolcell-build-")));
  process.on("exit", () => rmSync(root, { recursive: true }));
  return kind === "npm" ? installPackage(root, named) : installProject(root, named);
}

const project = open();
const bare = readFileSync(runtimeFile);
const ahead = project.launcher ? await loadAhead(bare, await waysIntoZod(project)) : undefined;
const runtime = ahead?.runtime ?? bare;
const bundled = await bundle(project, (file) => ahead?.standIns.get(file));
const { files, own = {}, manifest } = await project.pack(bundled);

function compile(): Buffer {
  try {
    return new Engine(mainModule(sectionsOf(runtime)).body).step("toolcell_compile", project.script, bundled.script);
  } catch (error) {
    return fail(`the code cannot be compiled: ${(error as Error).message.slice(0, 2000)}`);
  }
}

const bytecode = compile();
const isSent = project.launcher && bytecode.length < MOST_SENT;
own[MANIFEST] = Buffer.from(JSON.stringify({ kind: "server", ...manifest, notes: bundled.notes }));
own[ENTRY] = isSent ? bytecode : Buffer.from(project.launcher ? "" : project.script);
own[BYTECODE] = isSent ? Buffer.alloc(0) : bytecode;
writeFileSync(output, Buffer.concat([runtime, customSection(SECTION, archive(files, own))]));
