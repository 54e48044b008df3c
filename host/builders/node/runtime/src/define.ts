// Puts things on Node's modules and on built-in objects, whose types do not allow for that.

/** Sets each member, also where the library has a getter or has made it read-only. */
export function define(target: object, members: object, enumerable = true): void {
  for (const [key, value] of Object.entries(members)) {
    Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
  }
}

/** The library's own hooks, by their names without its prefix. */
export const library = new Proxy(globalThis as unknown as Record<string, (...args: unknown[]) => unknown>, {
  get: (globals, name) => globals[`__wasm_rquickjs_${String(name)}`],
  set: (globals, name, value) => Reflect.set(globals, `__wasm_rquickjs_${String(name)}`, value),
});
