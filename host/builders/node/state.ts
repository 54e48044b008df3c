// Finds out whether a tool's modules hold anything that can change, and so whether its instance must be kept.
//
// A fresh instance for each call gives what one process gives only if nothing lasts from call to call. So all that is
// not known to be harmless counts as state. A wrong guess in that direction costs no right answer.

import { isBuiltin } from "node:module";
import { extname, relative } from "node:path";
import { type AnyNode, parse } from "acorn";
import { transform } from "esbuild";
import { fail } from "./programs.ts";

/** What comes of these packages' functions is a schema or a declaration, which nothing changes. */
const STATELESS = /^(toolcell|zod|valibot|arktype)(\/|$)/;
/** A function or a method of one of these names gives what cannot change, and may be called again at each start. */
const HARMLESS = new Set(
  `BigInt Boolean Number String Symbol parseFloat parseInt floor max min round
  endsWith includes replace replaceAll startsWith toLowerCase toUpperCase trim
  basename cwd dirname existsSync fileURLToPath homedir join mkdirSync normalize resolve promisify createRequire
  debug error exit info log warn Error Collator DateTimeFormat NumberFormat TextDecoder TextEncoder`.split(/\s+/),
);
/** A function that calls one of these leaves something behind in its process, or in its /tmp. */
const LASTING = new Set(["chdir", "mkdtemp", "mkdtempSync", "setInterval", "tmpdir", "umask"]);
const FUNCTIONS = ["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"];

function childrenOf(node: AnyNode): AnyNode[] {
  return Object.values(node).flatMap((value) => [value].flat().filter((it) => typeof it?.type === "string"));
}

function* allIn(node: AnyNode): Generator<AnyNode> {
  yield node;
  for (const child of childrenOf(node)) yield* allIn(child);
}

/** The name that a chain of members and calls begins with. */
function rootOf(node: AnyNode): string {
  if (node.type === "Identifier") return node.name;
  const inner = Reflect.get(node, "object") ?? Reflect.get(node, "callee") ?? Reflect.get(node, "expression");
  return inner?.type ? rootOf(inner) : "";
}

function lastNameOf(node: AnyNode): string {
  return Reflect.get(node.type === "MemberExpression" ? node.property : node, "name") ?? "";
}

class Module {
  readonly #code: string;
  readonly #body: AnyNode[];
  readonly #nodes: AnyNode[];
  /** The module that each import is from. A constant that is a schema counts as zod's. */
  readonly #origins = new Map<string, string>();
  readonly #keep = new Set<string>();

  constructor(code: string) {
    const program = parse(code, { ecmaVersion: "latest", sourceType: "module" });
    [this.#code, this.#body, this.#nodes] = [code, program.body, [...allIn(program)]];
    for (const node of program.body) {
      for (const it of node.type === "ImportDeclaration" ? node.specifiers : []) {
        const source = String(Reflect.get(node, "source").value);
        this.#origins.set(it.local.name, source);
        if (source !== "toolcell") continue;
        if (it.type !== "ImportSpecifier") this.#keep.add(`${it.local.name}.keep`);
        else if (lastNameOf(it.imported) === "keep") this.#keep.add(it.local.name);
      }
    }
  }

  #text(node: AnyNode): string {
    return this.#code.slice(node.start, node.end).split("\n")[0].slice(0, 40);
  }

  /** It is `null` if the author has called `keep` in a way that says nothing to the build. */
  overruling(): boolean | null | undefined {
    const call = this.#nodes.find((it) => it.type === "CallExpression" && this.#keep.has(this.#text(it.callee)));
    if (call?.type !== "CallExpression") return undefined;
    const isAtTop = this.#body.some((it) => it.type === "ExpressionStatement" && it.expression === call);
    const value = Reflect.get(call.arguments[0] ?? {}, "value");
    return isAtTop && typeof value === "boolean" ? value : null;
  }

  /** Each is a clause without its subject. */
  *findings(): Generator<string> {
    for (const node of this.#body) yield* this.#atTop(node);
    for (const node of this.#body) yield* this.#inFunctions(node);
    for (const node of this.#nodes) {
      const source = node.type.match(/^(Import|Export)/) && Reflect.get(node, "source")?.value;
      const isPackage = typeof source === "string" && !/^[./#]/.test(source) && !isBuiltin(source);
      if (isPackage && !STATELESS.test(source)) yield `imports "${source}", which may hold state`;
    }
  }

  *#atTop(node: AnyNode): Generator<string> {
    if (node.type === "VariableDeclarator") {
      if (node.init && this.#isSchema(node.init)) this.#origins.set(rootOf(node.id), "zod");
      // esbuild writes an enum of TypeScript's so.
      const isEnum = /^\(\(\w+\) => \{[\s\S]*\}\)\(\w+ \|\| \{\}\)$/.test(
        this.#code.slice(node.init?.start, node.init?.end),
      );
      if (node.init && !isEnum && !this.#isConstant(node.init))
        yield `holds \`${this.#text(node.id)}\`, which can change`;
    } else if (node.type === "StaticBlock" || (node.type === "PropertyDefinition" && node.static)) {
      if (!childrenOf(node).every((it) => this.#isConstant(it)))
        yield `holds \`${this.#text(node)}\`, which can change`;
    } else if (/Expression$|^Literal$/.test(node.type)) {
      if (!this.#isConstant(node)) yield `runs \`${this.#text(Reflect.get(node, "callee") ?? node)}\` at its start`;
    } else if (!FUNCTIONS.includes(node.type) && node.type !== "PropertyDefinition") {
      for (const child of childrenOf(node)) yield* this.#atTop(child);
    }
  }

  #isSchema(node: AnyNode): boolean {
    if (node.type === "ObjectExpression") {
      return (
        node.properties.length > 0 &&
        node.properties.every((it) => this.#isSchema(Reflect.get(it, "value") ?? Reflect.get(it, "argument")))
      );
    }
    const givesData = node.type === "CallExpression" && /parse/i.test(lastNameOf(node.callee));
    return !givesData && STATELESS.test(this.#origins.get(rootOf(node)) ?? "");
  }

  /** An array or an object that is only passed to a harmless function is not held by anything that could change it. */
  #isConstant(node: AnyNode, isArgument = false): boolean {
    if (FUNCTIONS.includes(node.type)) return true;
    const isCall = node.type === "CallExpression" || node.type === "NewExpression";
    if (isCall && !this.#isSchema(node)) {
      const origin = this.#origins.get(rootOf(node.callee));
      const isOwn = node.callee.type === "Identifier" && !(origin ? isBuiltin(origin) : node.callee.name in globalThis);
      if (isOwn || rootOf(node.callee) === "Promise" || !HARMLESS.has(lastNameOf(node.callee))) return false;
    }
    if (/^(Object|Array)Expression$/.test(node.type) && !isArgument && !this.#isSchema(node)) return false;
    // Such an expression remembers where it has got to.
    if (node.type === "Literal" && /[gy]/.test(node.regex?.flags ?? "") && !isArgument) return false;
    if (/^(Assignment|Update|Await|Class|TaggedTemplate)Expression$/.test(node.type)) return false;
    return childrenOf(node).every((child) => this.#isConstant(child, isArgument || isCall));
  }

  /** `local` has the names that the functions around `node` declare. It is absent outside any. */
  *#inFunctions(node: AnyNode, local?: Set<string>): Generator<string> {
    if (FUNCTIONS.includes(node.type)) {
      const declared = [...allIn(node)].flatMap((it): AnyNode[] =>
        it.type === "VariableDeclarator" ? [it.id] : it.type === "CatchClause" && it.param ? [it.param] : [],
      );
      const names = [...Reflect.get(node, "params"), ...declared].flatMap((it) => [...allIn(it)]).map(lastNameOf);
      local = new Set([...(local ?? []), ...names]);
    }
    const isDelete = node.type === "UnaryExpression" && node.operator === "delete";
    const target =
      node.type === "AssignmentExpression"
        ? node.left
        : (node.type === "UpdateExpression" || isDelete) && node.argument;
    for (const changed of local && target ? (/Pattern$/.test(target.type) ? [...allIn(target)] : [target]) : []) {
      if (rootOf(changed) && !local?.has(rootOf(changed))) yield `changes \`${this.#text(changed)}\``;
    }
    if (node.type === "Identifier" && node.name === "globalThis") yield "uses `globalThis`, where it may keep anything";
    if (node.type === "CallExpression" && LASTING.has(lastNameOf(node.callee))) {
      yield `calls \`${this.#text(node.callee)}\`, whose effect lasts`;
    }
    if (/^(Literal|TemplateElement)$/.test(node.type) && /^["']?\/tmp\b/.test(this.#text(node)))
      yield "keeps files in /tmp";
    for (const child of childrenOf(node)) yield* this.#inFunctions(child, local);
  }
}

/** `sources` has the text of each of the tool's own scripts, by its file. `why` is a clause. */
export async function findState(root: string, sources: Map<string, string>): Promise<{ keep: boolean; why: string }> {
  const modules = new Map<string, Module>();
  for (const [file, text] of [...sources].sort()) {
    const loader = extname(file).includes("ts") ? (file.endsWith("x") ? "tsx" : "ts") : "jsx";
    modules.set(
      relative(root, file),
      new Module((await transform(text, { loader, format: "esm", target: "es2024" })).code),
    );
  }
  for (const [path, module] of modules) {
    const keep = module.overruling();
    if (keep === null) fail(`${path}: write keep(true) or keep(false), at the top of the module`);
    if (keep !== undefined) return { keep, why: `${path} says so with \`keep\`` };
  }
  for (const [path, module] of modules) {
    for (const finding of module.findings()) return { keep: true, why: `${path} ${finding}` };
  }
  return { keep: false, why: "its modules hold nothing that can change" };
}
