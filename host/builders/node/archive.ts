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

/** `own` has the files that toolcell adds. They are not compressed, as each start reads them. */
export function archive(root: string, isCarried: (path: string) => boolean, own: Record<string, Buffer>): Uint8Array {
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((file) => pathFrom(root, join(file.parentPath, file.name)));
  const entries: Zippable = {};
  for (const path of paths.filter((path) => isCarried(path) && !FOR_TOOLS.test(path)).sort()) {
    const bytes = readFileSync(join(root, path));
    entries[path] = NATIVE.test(path) || ELF.equals(bytes.subarray(0, 4)) ? Buffer.alloc(0) : bytes;
  }
  for (const [path, bytes] of Object.entries(own)) entries[path] = [bytes, { level: 0 }];
  return zipSync(entries, { level: 1, mtime });
}
