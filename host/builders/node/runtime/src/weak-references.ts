// QuickJS frees an object with its last reference, where V8 does so much later. Code that works in Node relies on that.

import { define } from "./define.ts";

const FINALIZER_DELAY = 10_000;
let kept: WeakKey[] = [];

/** The standard has a target live until the end of the turn, and undici's `fetch` loses its response without that. */
function keep<T extends WeakKey | undefined>(target: T): T {
  if (target && kept.push(target) === 1) setImmediate(release).unref();
  return target;
}

function release(): void {
  kept = [];
}

class LastingWeakRef<T extends WeakKey> extends WeakRef<T> {
  constructor(target: T) {
    super(keep(target));
  }

  deref(): T | undefined {
    return keep(super.deref());
  }
}

/** undici cancels the body of a response that is gone, which a program may have taken out and be about to read. */
class LateRegistry<T> extends FinalizationRegistry<T> {
  constructor(cleanUp: (held: T) => void) {
    super((held) => setTimeout(cleanUp, FINALIZER_DELAY, held).unref());
  }
}

define(globalThis, { WeakRef: LastingWeakRef, FinalizationRegistry: LateRegistry }, false);
