// A tool for toolcell's SDK, or a lone file. It is bundled where it lies, with the packages that its author has there.

import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { isBuiltin, SourceMap } from "node:module";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { SDK } from "./ahead.ts";
import { filesIn } from "./archive.ts";
import { DataFiles } from "./data-files.ts";
import { OWN_FOLDER, PLACES, TOOL_SCRIPT } from "./layout.ts";
import { guestPath, NEEDS_PLACE, packageOf, pathFrom } from "./place.ts";
import { fail, npm, readJson } from "./programs.ts";
import type { Bundled, Packed, Project } from "./project.ts";
import { findState } from "./state.ts";

/** A lone file has no manifest. What it imports and does not have beside it is fetched into this folder. */
const FOR_LONE_FILES = join(import.meta.dirname, "packages");
const ENTRIES = ["tool.ts", "index.ts", "src/index.ts", "server.ts", "tool.js", "index.js", "src/index.js"];
const FRAMEWORK = /["'](@modelcontextprotocol\/(?!ext-apps)|fastmcp["'])/;

interface Manifest {
  dependencies?: Record<string, string>;
  files?: string[];
  toolcell?: { entry?: string };
}

function isOfPackage(file: string): boolean {
  return file.includes(`${sep}node_modules${sep}`) || file.startsWith(SDK);
}

function install(folder: string, ...packages: string[]): void {
  console.error("Fetching", packages.join(", ") || "the dependencies");
  mkdirSync(folder, { recursive: true });
  npm(folder, ["install", ...packages], "the dependencies cannot be installed; correct the one that is named above");
}

function entryOf(folder: string, manifest: Manifest): string {
  const isMissing = (name: string): boolean => !existsSync(join(folder, "node_modules", name));
  if (Object.keys(manifest.dependencies ?? {}).some(isMissing)) install(folder);
  const named = manifest.toolcell?.entry;
  const entry = (named ? [named] : ENTRIES).map((name) => join(folder, name)).find(existsSync);
  return (
    entry ??
    fail(`${folder} has no ${named ?? ENTRIES.join(", ")}; name its first file as "toolcell": { "entry": ... }`)
  );
}

/** A package that knows where it lies may read its own files. Of any other, the bundle needs only the licence. */
function filesOfPackages(root: string, sources: Map<string, string>): [string, string][] {
  const scripts = [...sources].filter(([file]) => isOfPackage(file) && !file.startsWith(SDK));
  const byPackage = Map.groupBy(
    scripts,
    ([file]) => file.match(/.*node_modules[/\\](@[^/\\]+[/\\])?[^/\\]+/)?.[0] ?? packageOf(root, file),
  );
  return [...byPackage].flatMap(([folder, all]): [string, string][] => {
    if (
      all.some(([, text]) => NEEDS_PLACE.test(text) && /__dirname|__filename|import\.meta|require\.resolve/.test(text))
    ) {
      return [...filesIn(root, folder)];
    }
    const licences = readdirSync(folder).filter((name) => /^(licen[cs]e|notice|copying)(\.\w+)?$/i.test(name));
    return licences.map((name) => [pathFrom(root, join(folder, name)), join(folder, name)]);
  });
}

/** The place in the author's own files of each line in the bundle that has one, for the stacks in the log. */
function ownPlaces(root: string, { script, sourceMap = "" }: Bundled): Record<number, string> {
  const [map, places] = [new SourceMap(JSON.parse(sourceMap)), {} as Record<number, string>];
  for (const [index, line] of script.split("\n").entries()) {
    const entry = map.findEntry(index, line.length);
    if (!("originalSource" in entry) || entry.generatedLine !== index || /^[\w-]+:|^</.test(entry.originalSource))
      continue;
    const file = resolve(root, decodeURI(entry.originalSource));
    if (!isOfPackage(file)) places[index + 1] = `${relative(root, file)}:${entry.originalLine + 1}`;
  }
  return places;
}

export function openTool(source: string): Project {
  const isProject = statSync(source).isDirectory();
  const root = realpathSync(isProject ? source : dirname(realpathSync(source)));
  const manifest = isProject ? readJson<Manifest>(join(root, "package.json")) : {};
  const entry = realpathSync(isProject ? entryOf(root, manifest) : source);
  const text = readFileSync(entry, "utf8");
  const isServer = FRAMEWORK.test(text) && !/["']toolcell["']/.test(text);
  const data = new DataFiles(root, manifest.files ?? [], isProject);
  console.error("Building", basename(entry));

  async function pack(bundled: Bundled): Promise<Packed> {
    const own = new Map([...bundled.sources].filter(([file]) => !isOfPackage(file)));
    const files = new Map([...data.choose(own), ...filesOfPackages(root, bundled.sources)]);
    if (isServer) return { files };
    const { keep, why } = await findState(root, own);
    console.error(`${keep ? "An instance is kept for each caller" : "Each call gets a fresh instance"}, as ${why}`);
    return {
      files,
      own: { [PLACES]: Buffer.from(JSON.stringify(ownPlaces(root, bundled))) },
      manifest: { sdk: { keep } },
    };
  }

  const serve = JSON.stringify(join(SDK, "guest/serve.ts"));
  return {
    root,
    entry,
    script: isServer ? guestPath(root, entry) : `${OWN_FOLDER}/${TOOL_SCRIPT}`,
    launcher: isServer ? undefined : `import { serve } from ${serve}; serve(() => import(${JSON.stringify(entry)}));`,
    isListed: (path) => path.startsWith("node_modules/") || data.isListed(path),
    mayImport: (file, importer) =>
      isOfPackage(realpathSync(file)) || (importer ? !isOfPackage(importer) : file.startsWith(root + sep)),
    async resolve({ path, importer, kind, resolveDir }, find) {
      if (path === "toolcell") return { path: join(SDK, "index.ts") };
      if (isBuiltin(path) || isOfPackage(importer) || kind !== "import-statement") return undefined;
      const found = await find(resolveDir);
      if (!found.errors?.length) return undefined;
      if (isProject || /^[./#]/.test(path)) return found;
      const name = path.split("/", path.startsWith("@") ? 2 : 1).join("/");
      if (!existsSync(join(FOR_LONE_FILES, "node_modules", name))) install(FOR_LONE_FILES, name);
      return find(FOR_LONE_FILES);
    },
    pack,
  };
}
