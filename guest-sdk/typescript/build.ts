// Makes a component of a TypeScript or JavaScript file or project. `toolcell build` runs this, beside jco and esbuild.
//
// Usage: build.ts SOURCE OUTPUT CACHE

import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { isBuiltin, SourceMap } from "node:module";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { build, type OnResolveResult, type Plugin } from "esbuild";

const SDK = import.meta.dirname;
const ENTRIES = ["tool.ts", "index.ts", "src/index.ts", "server.ts", "tool.js", "index.js", "src/index.js"];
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
            const instead = "use fetch, crypto.subtle, process.env or kv from toolcell";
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
    import "unorm";
    import ${quoted(resolve(entry))};
    import { checkOffer } from ${quoted("src/guest/exports.ts")};
    export { tools, resources, resourceLists, prompts, completion, about } from ${quoted("src/guest/exports.ts")};
    checkOffer();`;
  await build({
    stdin: { contents, resolveDir: SDK },
    outfile,
    bundle: true,
    format: "esm",
    target: "es2023",
    platform: "browser",
    conditions: ["worker"],
    sourcemap: "external",
    logLevel: "error",
    plugins: [resolver(isProject)],
  }).catch(() => process.exit(1));
  return outfile;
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
  componentize(await bundle(entry, isProject), join(SDK, "wit"), "guest");
}
