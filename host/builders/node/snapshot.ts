// Has the runtime load some modules, and writes its memory back into the file. Each cell then begins with those.

import { Engine } from "./engine.ts";
import { mainModule, sectionsOf, unsigned, withSections } from "./wasm.ts";

const [MEMORY, DATA, DATA_COUNT] = [5, 11, 12];
const PAGE = 64 * 1024;
/** Zeros are left out in runs of this length. */
const BLOCK = 4096;

/** An address as the signed number that `i32.const` takes. Five bytes hold any that is below 2 GiB. */
function offset(address: number): Buffer {
  const digits = [0, 7, 14, 21].map((shift) => ((address >>> shift) & 0x7f) | 0x80);
  return Buffer.from([0x41, ...digits, address >>> 28, 0x0b]);
}

function segmentsOf(memory: Buffer): Buffer[] {
  const empty = Buffer.alloc(BLOCK);
  const isEmpty = (at: number): boolean => empty.equals(memory.subarray(at, at + BLOCK));
  const segments = [];
  for (let at = 0; at < memory.length; at += BLOCK) {
    const start = at;
    while (at < memory.length && !isEmpty(at)) at += BLOCK;
    const bytes = memory.subarray(start, at);
    if (at > start) segments.push(Buffer.concat([Buffer.of(0), offset(start), unsigned(bytes.length), bytes]));
  }
  return segments;
}

/** The one mutable global is the stack's pointer, which a call leaves as it was. */
export function snapshot(component: Buffer, load: (engine: Engine) => void): Buffer {
  const outer = sectionsOf(component);
  const main = mainModule(outer);
  const engine = new Engine(main.body);
  load(engine);
  const segments = segmentsOf(engine.memory);
  const bodies: Record<number, Buffer> = {
    [MEMORY]: Buffer.concat([Buffer.of(1, 0), unsigned(engine.memory.length / PAGE)]),
    [DATA]: Buffer.concat([unsigned(segments.length), ...segments]),
    [DATA_COUNT]: unsigned(segments.length),
  };
  const inner = sectionsOf(main.body).map(({ id, body }) => ({ id, body: bodies[id] ?? body }));
  main.body = withSections(main.body, inner);
  return withSections(component, outer);
}
