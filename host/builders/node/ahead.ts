// Loads the SDK and zod into a copy of the runtime, so that a fresh instance runs only its tool's own code.
//
// Neither looks at a variable, a file or the clock as it loads, and `engine.ts` would give it none. Any other package is
// loaded in the cell. Tools with the same zod get the same copy, which toolcell compiles once.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build, type PluginBuild } from "esbuild";
import { bundle } from "./bundle.ts";
import type { Project } from "./project.ts";
import { snapshot } from "./snapshot.ts";

export const SDK = join(import.meta.dirname, "sdk");
const COPIES = join(import.meta.dirname, "runtimes");
/** Each takes about 30 MB. */
const KEPT_COPIES = 4;

export interface Ahead {
  runtime: Buffer;
  /** For each file that has been loaded, a module that passes its exports on. */
  standIns: Map<string, string>;
}

const isOfZod = (file: string): boolean => /[/\\]node_modules[/\\]zod[/\\]/.test(file);

/** The files of zod's that other code imports. There are none unless each is meant for that. */
export async function waysIntoZod(project: Project): Promise<string[]> {
  // Reading zod itself would take longer than all the rest of the bundling.
  const { imported } = await bundle(project, (file) => (isOfZod(file) ? "module.exports = {}" : undefined));
  const ways = [...imported].filter(isOfZod);
  return ways.every((file) => /index\.c?js$/.test(file)) ? ways : [];
}

const isCommonJs = (file: string): boolean => file.endsWith(".cjs");

async function scriptOf(files: string[]): Promise<string> {
  const imports = files.map((file, key) =>
    isCommonJs(file)
      ? `__toolcell.ahead[${key}] = require(${JSON.stringify(file)});`
      : `import * as m${key} from ${JSON.stringify(file)}; __toolcell.ahead[${key}] = m${key};`,
  );
  const setup = (hooks: PluginBuild): void => {
    hooks.onResolve({ filter: /^node:/ }, ({ path }) => ({ namespace: "builtin", path }));
    hooks.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = __toolcell.builtin("${path}")`,
    }));
  };
  const { outputFiles } = await build({
    stdin: { contents: imports.join("\n"), resolveDir: SDK },
    bundle: true,
    write: false,
    target: "es2024",
    keepNames: true,
    minifyWhitespace: true,
    legalComments: "none",
    tsconfigRaw: {},
    plugins: [{ name: "toolcell", setup }],
  });
  return `${outputFiles[0].text}; JSON.stringify(Object.values(__toolcell.ahead).map(Object.keys))`;
}

/** The bundler drops each export that the tool does not use. */
function standIn(file: string, key: number, names: string[]): string {
  if (isCommonJs(file)) return `module.exports = __toolcell.ahead[${key}];`;
  const exports = names.map(
    (name, at) => `const e${at} = /* @__PURE__ */ take("${name}"); export { e${at} as ${name} };`,
  );
  return [`const take = (name) => __toolcell.ahead[${key}][name];`, ...exports].join("\n");
}

export async function loadAhead(runtime: Buffer, ofZod: string[]): Promise<Ahead> {
  const files = [join(SDK, "index.ts"), join(SDK, "guest/serve.ts"), ...ofZod.sort()];
  const script = await scriptOf(files);
  const copy = join(COPIES, createHash("sha256").update(runtime).update(script).digest("hex").slice(0, 16));
  if (!existsSync(copy)) {
    mkdirSync(`${copy}.draft`, { recursive: true });
    const loaded = snapshot(runtime, (engine) =>
      writeFileSync(`${copy}.draft/exports.json`, engine.step("toolcell_load_ahead", script)),
    );
    writeFileSync(`${copy}.draft/runtime.wasm`, loaded);
    renameSync(`${copy}.draft`, copy);
    const byAge = readdirSync(COPIES)
      .map((name) => join(COPIES, name))
      .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    for (const old of byAge.slice(KEPT_COPIES)) rmSync(old, { recursive: true });
  }
  const names: string[][] = JSON.parse(readFileSync(`${copy}/exports.json`, "utf8"));
  return {
    runtime: readFileSync(`${copy}/runtime.wasm`),
    standIns: new Map(files.map((file, key) => [file, standIn(file, key, names[key])])),
  };
}
