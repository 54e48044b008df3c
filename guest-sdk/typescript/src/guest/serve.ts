// Runs a tool's own modules, takes toolcell's requests, and sends each reply once the work that it has left is done.

import { current, type Json } from "../host.ts";
import { ABOUT, Mistake } from "../items.ts";
import { type Call, deadlineIn, open, within } from "./calls.ts";
import { listen, notify, type Request, sendText } from "./channel.ts";
import { toolcell } from "./host.ts";
import { describe } from "./listing.ts";
import { failed, outcomeOf } from "./methods.ts";
import { report } from "./report.ts";
import { type Pending, runtime } from "./runtime.ts";

/** A reply waits this many milliseconds for the work that its handler has left. The rest of that goes on after it. */
const REPLY_PATIENCE = 1000;
/** A reply is sent at least this long before its call's deadline. */
const MARGIN = 100;
/** Work that waits for the network is looked at again after this long. */
const GLANCE = 5;
/** A tool may replace this, as a fake clock does. */
const setTimer = setTimeout;

let started: Promise<void> | undefined;
let hasBeenCalled = false;
/** The work since the first of the calls that are open, and that since the first call of all. */
let [recentWork, allWork]: (() => Pending)[] = [];
/** One request to finish the pending work is enough to keep the instance running, so only the latest counts. */
let finishing: Call | undefined;

/** `load` imports the tool. That happens in the first call, so that its modules can use what a handler can. */
export function serve(load: () => Promise<unknown>): void {
  current.host = toolcell;
  // Node would end here, but only after the reply that this would cost.
  process.on("unhandledRejection", report);
  listen((request) => {
    if (request.method === "notifications/cancelled") {
      Object.assign(open.get(request.params.requestId as number) ?? {}, { isCancelled: true });
      return;
    }
    const { caller, timeLeft } = request.params;
    const call = {
      id: request.id,
      caller: (caller as string) ?? undefined,
      deadline: deadlineIn(timeLeft),
      isFirst: !hasBeenCalled,
    };
    open.set(call.id, call);
    started ??= start(load, request);
    started.then(() => within(call, () => handle(call, request)));
  });
}

async function start(load: () => Promise<unknown>, { id, method }: Request): Promise<void> {
  const fail = (failure: string, isMistake: boolean): void => {
    const told = method === "toolcell/describe" ? { result: { about: ABOUT, failure, isMistake } } : undefined;
    sendText(JSON.stringify({ id, ...(told ?? failed(method, `its code failed at its start: ${failure}`)) }));
  };
  const onExit = (): void => fail("it exited", false);
  process.once("exit", onExit);
  try {
    await load();
    if (method === "toolcell/describe") describe();
    allWork = runtime.watchWork();
  } catch (error) {
    const isMissing = /MODULE_NOT_FOUND/.test(String(Object(error).code));
    fail(report(error), error instanceof Mistake || error instanceof ReferenceError || isMissing);
    process.off("exit", onExit);
    process.exit(1);
  } finally {
    process.off("exit", onExit);
  }
}

async function handle(call: Call, { method, params }: Request): Promise<void> {
  const reply = (outcome: string): void => {
    open.delete(call.id);
    sendText(`{"id":${call.id},${outcome.slice(1)}`);
  };
  const result = (value: Json): string => JSON.stringify({ result: value });
  if (method === "toolcell/describe") return reply(result(describe()));
  if (method === "toolcell/finish-work") {
    finishing = call;
    const isDone = await finish(allWork, () => (finishing === call ? call.deadline - MARGIN : 0));
    return reply(result({ isDone }));
  }
  hasBeenCalled = true;
  const isAlone = (): boolean => [...open.values()].every((it) => it === call || it === finishing || it.isCancelled);
  if (isAlone() || !recentWork) recentWork = runtime.watchWork();
  const outcome = await outcomeOf(method, params);
  // Other calls keep the instance running, and the last of them sees to the work of all.
  const end = Math.min(performance.now() + REPLY_PATIENCE, call.deadline - MARGIN);
  if (isAlone() && !(await finish(recentWork, () => (isAlone() ? end : 0)))) {
    notify("toolcell/work-pending", { progressToken: call.id });
  }
  reply(outcome);
}

/** Waits for as much of the work as can be done by the time that `end` gives, and says whether that is all of it. */
async function finish(work: () => Pending, end: () => number): Promise<boolean> {
  const pause = (delay: number): Promise<void> => new Promise((wake) => setTimer(wake, delay).unref());
  for (;;) {
    await runtime.afterPromises();
    const { hasRequests, nextTimer } = work();
    const delay = Math.min(hasRequests ? GLANCE : Infinity, nextTimer);
    if (performance.now() + delay >= end()) return delay === Infinity;
    await pause(Math.min(delay, REPLY_PATIENCE));
  }
}
