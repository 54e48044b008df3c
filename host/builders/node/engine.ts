// Runs the runtime's own module inside Node, to initialise it or to have it compile a bundle.
//
// It gets no way out: each import throws, but for the few below.

type Import = (engine: Engine, ...args: never[]) => unknown;

/** Nothing of the building machine goes in. The runtime reads the clock and seeds itself again at each start. */
const IMPORTS: Record<string, Import> = {
  "wasi:clocks/monotonic-clock#now": (): bigint => 0n,
  "wasi:clocks/wall-clock#now": zeros(16),
  "wasi:cli/environment#get-arguments": zeros(8),
  "wasi:cli/environment#get-environment": zeros(8),
  "wasi:random/insecure-seed#insecure-seed": zeros(16),
};

function zeros(length: number): (engine: Engine, result: number) => void {
  return (engine, result) => void engine.memory.fill(0, result, result + length);
}

export class Engine {
  readonly #exports: WebAssembly.Exports;

  constructor(bytes: Buffer) {
    const module = new WebAssembly.Module(bytes as Uint8Array<ArrayBuffer>);
    const linked: Record<string, Record<string, WebAssembly.ImportValue>> = {};
    for (const { module: owner, name } of WebAssembly.Module.imports(module)) {
      const key = `${owner.split("@")[0]}#${name}`;
      linked[owner] ??= {};
      linked[owner][name] = (...args: never[]): unknown => {
        if (!IMPORTS[key]) throw new Error(`the runtime called ${key}, which it does not have while it is built`);
        return IMPORTS[key](this, ...args);
      };
    }
    this.#exports = new WebAssembly.Instance(module, linked).exports;
  }

  get memory(): Buffer {
    return Buffer.from((this.#exports.memory as WebAssembly.Memory).buffer);
  }

  call(name: string, ...args: number[]): number {
    return (this.#exports[name] as (...args: number[]) => number)(...args) >>> 0;
  }

  /** Copies `bytes` into the module's heap, and gives their address. */
  allocate(bytes: Uint8Array): number {
    const address = this.call("cabi_realloc", 0, 0, 1, bytes.length);
    this.memory.set(bytes, address);
    return address;
  }

  /** Calls one of the exports in `runtime/rust/build_steps.rs`. Its error is thrown. */
  step(name: string, ...texts: string[]): Buffer {
    const args = texts.map((text) => Buffer.from(text)).flatMap((bytes) => [this.allocate(bytes), bytes.length]);
    const outcome = this.call(name, ...args);
    const [isError, address, length] = [0, 4, 8].map((offset) => this.memory.readUInt32LE(outcome + offset));
    const bytes = this.memory.subarray(address, address + length);
    if (isError) throw new Error(bytes.toString());
    return bytes;
  }
}
