// Where things lie among a file's own files. docs/servers.md has the format, and the host reads the manifest.

export const SECTION = "toolcell:files";
/** A guest sees its own files here. */
export const OWN_FOLDER = "/toolcell/app";
export const MANIFEST = ".toolcell/manifest.json";
export const BYTECODE = ".toolcell/main.bytecode";
/**
 * For a server, this file holds the path of the script that Node would have been started with. toolcell sends it to each
 * instance of a tool, so there it holds the bytecode, unless that is longer than toolcell takes.
 */
export const ENTRY = ".toolcell/entry";
export const MOST_SENT = 250_000;
/** A tool's bundle has this name in stacks, and the next file has the author's own place for each of its lines. */
export const TOOL_SCRIPT = ".toolcell/tool.js";
export const PLACES = ".toolcell/places.json";
