// Where things lie among a file's own files. docs/servers.md has the format, and the host reads the manifest.

export const SECTION = "toolcell:files";
/** A guest sees its own files here. */
export const OWN_FOLDER = "/toolcell/app";
export const MANIFEST = ".toolcell/manifest.json";
export const BYTECODE = ".toolcell/main.bytecode";
/** This file holds the path of the script that Node would have been started with. */
export const ENTRY = ".toolcell/entry";
