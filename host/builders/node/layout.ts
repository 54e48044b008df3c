// Where things lie among a file's own files. docs/servers.md has the format, and the host reads the manifest.

export const SECTION = "toolcell:files";
/** A guest sees its own files here. */
export const OWN_FOLDER = "/toolcell/app";
export const MANIFEST = ".toolcell/manifest.json";
export const BYTECODE = ".toolcell/main.bytecode";
/** This file holds the path of the script that Node would have been started with. */
export const ENTRY = ".toolcell/entry";
/** A tool's bundle has this name in stacks, and the next file has the author's own place for each of its lines. */
export const TOOL_SCRIPT = ".toolcell/tool.js";
export const PLACES = ".toolcell/places.json";
