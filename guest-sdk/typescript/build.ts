// Makes a component of a TypeScript or JavaScript file or project. `toolcell build` runs this, beside jco and esbuild.
//
// Usage: build.ts SOURCE OUTPUT CACHE

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { isBuiltin, SourceMap } from "node:module";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { build, type OnResolveResult, type Plugin } from "esbuild";

const SDK = import.meta.dirname;
const ENTRIES = ["tool.ts", "index.ts", "src/index.ts", "server.ts", "tool.js", "index.js", "src/index.js"];
/** What stands in for those of Node's modules that can work in the sandbox. */
const NODE_MODULES: Record<string, string> = {
  buffer: "node_modules/buffer/index.js",
  fs: "src/guest/node/fs.ts",
  "fs/promises": "src/guest/node/fs-promises.ts",
  path: "node_modules/path-browserify/index.js",
  "path/posix": "node_modules/path-browserify/index.js",
};
const [source, output, cache] = process.argv.slice(2);
const temporary = mkdtempSync(join(tmpdir(), "toolcell-build-"));
process.on("exit", () => rmSync(temporary, { recursive: true }));

function fail(why: string): never {
  console.error(why);
  process.exit(1);
}

function install(folder: string, ...packages: string[]): void {
  console.error("Fetching", packages.join(", ") || "the dependencies");
  const args = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", "--prefix", folder];
  if (spawnSync("npm", [...args, ...packages], { stdio: ["ignore", "ignore", "inherit"] }).status !== 0) {
    fail("the dependencies cannot be installed; correct the one that is named above");
  }
}

function openProject(folder: string): string {
  const file = join(folder, "package.json");
  let manifest: { dependencies?: Record<string, string>; toolcell?: { entry?: string } };
  try {
    manifest = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    fail(`${file} cannot be read: ${error}`);
  }
  const isMissing = (name: string): boolean => !existsSync(join(folder, "node_modules", name));
  if (Object.keys(manifest.dependencies ?? {}).some(isMissing)) install(folder);
  const named = manifest.toolcell?.entry;
  const entry = (named ? [named] : ENTRIES).map((name) => join(folder, name)).find(existsSync);
  return (
    entry ??
    fail(`${folder} has no ${named ?? ENTRIES.join(", ")}; name its first file as "toolcell": { "entry": ... }`)
  );
}

/** A lone file has no manifest. What it imports and does not have beside it is fetched into the cache. */
function resolver(isProject: boolean): Plugin {
  return {
    name: "toolcell",
    setup(bundler): void {
      bundler.onResolve(
        { filter: /^[^./]/ },
        async ({ path, kind, resolveDir, importer, pluginData }): Promise<OnResolveResult | undefined> => {
          if (pluginData) return undefined;
          if (path === "toolcell") return { path: join(SDK, "src/index.ts") };
          if (/^(toolcell|wasi):/.test(path)) return { external: true };
          const find = (from: string): Promise<OnResolveResult> =>
            bundler.resolve(path, { kind, importer, resolveDir: from, pluginData: true });
          if (!(await find(resolveDir)).errors?.length) return undefined;
          if (isBuiltin(path)) {
            const standIn = NODE_MODULES[path.replace(/^node:/, "")];
            if (standIn) return { path: join(SDK, standIn), sideEffects: false };
            const instead = "use node:fs, node:path, fetch, crypto.subtle, process.env or kv from toolcell";
            return kind === "import-statement"
              ? { errors: [{ text: `the sandbox has no ${path}; ${instead}` }] }
              : undefined;
          }
          if (isProject || importer.includes("node_modules")) return undefined;
          const name = path.split("/", path.startsWith("@") ? 2 : 1).join("/");
          if (!existsSync(join(cache, "node_modules", name))) {
            mkdirSync(cache, { recursive: true });
            install(cache, name);
          }
          return find(cache);
        },
      );
    },
  };
}

async function bundle(entry: string, isProject: boolean): Promise<string> {
  const outfile = join(temporary, "bundle.js");
  const quoted = (path: string): string => JSON.stringify(resolve(SDK, path));
  const contents = `
    import ${quoted("src/guest/globals.ts")};
    import ${quoted("src/guest/regexp.ts")};
    import "unorm";
    import ${quoted(resolve(entry))};
    import { prepare } from ${quoted("src/guest/exports.ts")};
    export { tools, resources, resourceLists, prompts, completion, about } from ${quoted("src/guest/exports.ts")};
    await prepare();`;
  await build({
    stdin: { contents, resolveDir: SDK },
    outfile,
    bundle: true,
    format: "esm",
    target: "es2023",
    platform: "browser",
    conditions: ["worker"],
    inject: [join(SDK, "src/guest/node/buffer.ts")],
    // Each literal that may hold a Unicode property becomes a call, which regexp.ts then sees.
    supported: { "regexp-sticky-and-unicode-flags": false },
    sourcemap: "external",
    logLevel: "error",
    plugins: [resolver(isProject)],
  }).catch(() => process.exit(1));
  const code = readFileSync(outfile, "utf8");
  const found: Record<string, object> = { places: ownPlaces(outfile), properties: unicodeProperties(code) };
  const literal = (_: string, name: string): string => JSON.stringify(JSON.stringify(found[name]));
  writeFileSync(outfile, code.replace(/"@toolcell-(places|properties)@"/g, literal));
  return outfile;
}

/** The place in the author's own files of each line in the bundle that has one, for the stacks in the log. */
function ownPlaces(file: string): Record<number, string> {
  const map = new SourceMap(JSON.parse(readFileSync(`${file}.map`, "utf8")));
  const places: Record<number, string> = {};
  for (const [index, line] of readFileSync(file, "utf8").split("\n").entries()) {
    const entry = map.findEntry(index, line.length);
    if (!("originalSource" in entry) || entry.generatedLine !== index) continue;
    const path = resolve(dirname(file), entry.originalSource);
    if (path.startsWith(SDK) || path.includes("node_modules")) continue;
    places[index + 1] = `${relative(".", path)}:${entry.originalLine + 1}`;
  }
  return places;
}

/** Asks this Node which characters each `\p{...}` in the code stands for. */
function unicodeProperties(code: string): Record<string, string> {
  const properties: Record<string, string> = {};
  const point = (number: number): string => `\\u{${number.toString(16)}}`;
  for (const name of new Set(code.match(/\\[pP]\{[\w=]+\}/g))) {
    let property: RegExp;
    try {
      property = new RegExp(name, "u");
    } catch {
      // It only looks like a property, as in a comment.
      continue;
    }
    properties[name] = "";
    for (let number = 0, start = -1; number <= 0x110000; number++) {
      const isIn = number < 0x110000 && property.test(String.fromCodePoint(number));
      if (isIn && start < 0) start = number;
      if (!isIn && start >= 0)
        [properties[name], start] = [`${properties[name]}${point(start)}-${point(number - 1)}`, -1];
    }
  }
  return properties;
}

/** Gives each place in the bundle as the one in the author's file. */
function unbundled(message: string, file: string): string {
  if (!existsSync(`${file}.map`)) return message;
  const map = new SourceMap(JSON.parse(readFileSync(`${file}.map`, "utf8")));
  return message.replace(/[^\s@(]*bundle\.js:(\d+):(\d+)/g, (place, line, column) => {
    const origin = map.findOrigin(Number(line), Number(column));
    return "fileName" in origin
      ? `${relative(".", resolve(dirname(file), origin.fileName))}:${origin.lineNumber}`
      : place;
  });
}

function componentize(file: string, wit: string, world: string): void {
  const jco = join(SDK, "node_modules/@bytecodealliance/jco/dist/jco.js");
  const args = [jco, "componentize", file, "--wit", wit, "--world-name", world, "--out", output];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
  if (status === 0) return;
  const lines = unbundled(stdout + stderr, file).split("\n");
  fail(lines.filter((line) => line.trim() && !line.includes("node_modules/@bytecodealliance")).join("\n"));
}

const isProject = statSync(source).isDirectory();
const entry = isProject ? openProject(source) : source;
for (const [index, line] of readFileSync(entry, "utf8").split("\n").entries()) {
  if (/^(export )?(const|let|var) [^=]*=(?!.*=>).*process\.env/.test(line)) {
    console.error(
      `warning: ${basename(entry)}:${index + 1} runs in the build, with no variables; read it in a handler`,
    );
  }
}
console.error("Building", basename(entry));
if (isProject && existsSync(join(source, "wit")) && /export const tools\b/.test(readFileSync(entry, "utf8"))) {
  // A project that implements the contract by hand brings its own copy of it.
  componentize(entry, join(source, "wit"), "tool-server");
} else {
  const file = await bundle(entry, isProject);
  const usesFiles = readFileSync(file, "utf8").includes('"wasi:filesystem/preopens@');
  componentize(file, join(SDK, "wit"), usesFiles ? "guest-with-files" : "guest");
}
