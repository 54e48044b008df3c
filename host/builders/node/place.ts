// Tells a file where it lies, which it would no longer know inside a bundle.

import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { transform } from "esbuild";
import { OWN_FOLDER } from "./layout.ts";

export type Loader = "js" | "ts" | "tsx";

/** A file with none of these needs to know nothing of its place. */
export const NEEDS_PLACE =
  /__dirname|__filename|import\.meta|module\.(parent|filename)|\brequire\b(?!\(\s*("[^"\n]*"|'[^'\n]*')\s*\))/;

/** With forward slashes, on Windows too. A tool's file from outside its folder gets a place inside. */
export function pathFrom(root: string, file: string): string {
  const path = relative(root, file).replaceAll(sep, "/");
  return path.startsWith("../") ? (path.match(/(?<=\/)node_modules\/.*/)?.[0] ?? path.replaceAll("../", "_/")) : path;
}

export function guestPath(root: string, file: string): string {
  return `${OWN_FOLDER}/${pathFrom(root, file)}`;
}

/** The folder of the nearest package.json. */
export function packageOf(root: string, file: string): string {
  const folder = dirname(file);
  return folder === root || folder === file || existsSync(join(folder, "package.json"))
    ? folder
    : packageOf(root, folder);
}

export function isModule(root: string, file: string): boolean {
  if (/\.[cm]js$/.test(file)) return file.endsWith(".mjs");
  const manifest = join(packageOf(root, file), "package.json");
  return existsSync(manifest) && /"type"\s*:\s*"module"/.test(readFileSync(manifest, "utf8"));
}

/** esbuild marks the names that the file does not declare itself, and each mark is then filled in. */
export async function placed(
  root: string,
  file: string,
  isEntry: boolean,
  contents: string,
  loader: Loader,
): Promise<string> {
  const path = guestPath(root, file);
  const quoted = JSON.stringify(path);
  const commonJs = {
    require: "__toolcell_require",
    __filename: quoted,
    __dirname: JSON.stringify(path.slice(0, path.lastIndexOf("/"))),
    "module.filename": quoted,
    "module.parent": isEntry ? "null" : "globalThis",
  };
  const define = { "import.meta": "__toolcell_meta", ...((loader !== "js" || !isModule(root, file)) && commonJs) };
  const tsconfig = join(root, "tsconfig.json");
  const tsconfigRaw = loader !== "js" && existsSync(tsconfig) ? readFileSync(tsconfig, "utf8") : undefined;
  const options = { loader, define, tsconfigRaw, sourcefile: basename(file), keepNames: loader !== "js" };
  const sourcemap = !file.includes("node_modules") && "inline";
  return (await transform(contents, { ...options, sourcemap })).code
    .replace(/\b__toolcell_require(?=\(\s*(\/\*.*?\*\/\s*)?"[^"\n]*"\s*\))/g, "require")
    .replace(/\b__toolcell_require\.main\b/g, () => (isEntry ? "module" : "__toolcell.main"))
    .replace(/\b__toolcell_require\b/g, () => `__toolcell.requireFrom(${quoted})`)
    .replace(/\b__toolcell_meta\b/g, () => `__toolcell.importMeta(${quoted})`);
}
