// What the bundler and the archive need to know of a program, wherever it has come from.

import type { OnResolveArgs, OnResolveResult } from "esbuild";

export interface Project {
  /** The folder that a guest sees as its own. */
  root: string;
  entry: string;
  /** The guest's path of the script that Node would have been started with. */
  script: string;
  /** Code that imports the entry, if that is not simply run. */
  launcher?: string;
  /** Whether the file at this path, from `root` and with forward slashes, is meant to be handed on. */
  isListed(path: string): boolean;
  /**
   * Whether an import may lead to this file. A package must not get a file of this machine into its component.
   * There is no `importer` for a file that has only matched a pattern.
   */
  mayImport(file: string, importer?: string): boolean;
  /** It may find an import that Node would not, or refuse one. `find` looks from another folder. */
  resolve?(
    request: OnResolveArgs,
    find: (folder: string) => Promise<OnResolveResult>,
  ): Promise<OnResolveResult | undefined>;
  pack(bundled: Bundled): Promise<Packed>;
}

export interface Bundled {
  /** Its value is a function, which takes the runtime's `require` and runs the program. */
  script: string;
  sourceMap?: string;
  notes: string[];
  /** The text of each script that has gone into it, by its file. */
  sources: Map<string, string>;
  /** The files that an import names. */
  imported: Set<string>;
}

export interface Packed {
  /** The files for the archive, by their paths in it. */
  files: Map<string, string>;
  /** What toolcell adds to those. */
  own?: Record<string, Buffer>;
  manifest?: object;
}
