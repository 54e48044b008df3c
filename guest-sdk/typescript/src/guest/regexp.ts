// Unicode properties in regular expressions, which the engine lacks. The bundler makes a call of each such literal.

import { PROPERTIES } from "./built.ts";

const properties: Record<string, string> = JSON.parse(PROPERTIES);
const TOKEN = /\\[pP]\{[\w=]+\}|\\.|[[\]]/gs;

function spelledOut(pattern: unknown, flags: unknown): unknown {
  if (typeof pattern !== "string" || !/\\p\{/i.test(pattern) || !/[uv]/.test(String(flags ?? ""))) return pattern;
  const classesNest = String(flags).includes("v");
  let depth = 0;
  return pattern.replace(TOKEN, (token) => {
    if (token === "[") depth = classesNest ? depth + 1 : 1;
    if (token === "]") depth = Math.max(depth - 1, 0);
    if (!(token in properties)) return token;
    return depth && !classesNest ? properties[token] : `[${properties[token]}]`;
  });
}

if (Object.keys(properties).length) {
  globalThis.RegExp = new Proxy(RegExp, {
    construct: (engine, [pattern, flags], kind) => Reflect.construct(engine, [spelledOut(pattern, flags), flags], kind),
    apply: (engine, _, [pattern, flags]) => engine(spelledOut(pattern, flags) as string, flags),
  });
}
