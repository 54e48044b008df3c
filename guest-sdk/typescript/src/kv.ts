// Data that outlives a call. It needs the grant `keyvalue`.

import { current } from "./host.ts";

/** Its values are stored as JSON. It holds nothing itself, so it may be a module's constant. */
export class Bucket<T = unknown> {
  readonly name: string;

  constructor(name = "default") {
    this.name = name;
  }

  get(key: string): T | undefined {
    const stored = this.getBytes(key);
    return stored && JSON.parse(new TextDecoder().decode(stored));
  }

  set(key: string, value: T): void {
    this.setBytes(key, new TextEncoder().encode(JSON.stringify(value ?? null)));
  }

  getBytes(key: string): Uint8Array | undefined {
    return current.host.get(this.name, key);
  }

  setBytes(key: string, value: Uint8Array): void {
    current.host.put(this.name, key, value);
  }

  delete(key: string): void {
    current.host.put(this.name, key, undefined);
  }

  keys(): string[] {
    return current.host.keys(this.name);
  }

  /** Adds to a counter atomically, and gives its new value. */
  increment(key: string, delta = 1): number {
    if (!Number.isSafeInteger(delta) || delta < 0) throw new RangeError("a counter can only grow, by whole numbers");
    return current.host.increment(this.name, key, delta);
  }
}
