// Packs the files that a server may read: its data, its licences, and the modules that it loads by a computed name.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Zippable, zipSync } from "fflate";
import { pathFrom } from "./place.ts";

/** No program reads these as it runs. */
const FOR_TOOLS = /\.(d\.[cm]?ts|[cm]?[jt]s\.map|tsbuildinfo)$|^node_modules\/\.package-lock\.json$/;
/** A native program cannot run. Its name stays, as packages look for it. */
const NATIVE = /\.(node|exe|dll|dylib|so[.\d]*)$/;
const ELF = Buffer.from("\x7fELF");
/** With one time for all files, the same packages give the same component. */
const mtime = new Date(1985, 9, 26, 12);

/** The files below `folder`, by their paths from `root`. */
export function filesIn(root: string, folder = root): Map<string, string> {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return new Map(entries.map((it) => join(it.parentPath, it.name)).map((file) => [pathFrom(root, file), file]));
}

/** `own` has the files that toolcell adds. They are not compressed, as each start reads them. */
export function archive(files: Map<string, string>, own: Record<string, Buffer>): Uint8Array {
  const entries: Zippable = {};
  for (const [path, file] of [...files].filter(([path]) => !FOR_TOOLS.test(path)).sort()) {
    const bytes = readFileSync(file);
    entries[path] = NATIVE.test(path) || ELF.equals(bytes.subarray(0, 4)) ? Buffer.alloc(0) : bytes;
  }
  for (const [path, bytes] of Object.entries(own)) entries[path] = [bytes, { level: 0 }];
  return zipSync(entries, { level: 1, mtime });
}
