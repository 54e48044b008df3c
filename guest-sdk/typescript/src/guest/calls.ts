// The calls that are open, and the one that the running code belongs to.

import { AsyncLocalStorage } from "node:async_hooks";

export interface Call {
  id: number;
  caller?: string;
  /** On the clock of `performance.now`. */
  deadline: number;
  isFirst: boolean;
  /** Nothing can stop its handler, which may go on whenever the instance runs. */
  isCancelled?: boolean;
}

export const open = new Map<number, Call>();
/** It slows every promise down, so it is made only once two calls are open. */
let owner: AsyncLocalStorage<Call> | undefined;

export function within<T>(call: Call, work: () => T): T {
  if (open.size > 1) owner ??= new AsyncLocalStorage();
  return owner ? owner.run(call, work) : work();
}

/** Code without an owner is of the oldest call. A timer may outlast its call, and then goes with the oldest too. */
export function currentCall(): Call {
  const call = open.get(owner?.getStore()?.id ?? -1) ?? open.values().next().value;
  if (!call) throw new Error("this can be used only during a call");
  return call;
}

export function deadlineIn(seconds: unknown): number {
  return performance.now() + Number(seconds ?? 0) * 1000;
}
