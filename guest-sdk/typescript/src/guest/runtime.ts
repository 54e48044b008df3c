// What the runtime in host/builders/node gives the SDK.

export interface Pending {
  /** Whether any HTTP request waits for the network. */
  hasRequests: boolean;
  /** The milliseconds until the next timer, or Infinity if there is none. */
  nextTimer: number;
}

interface Runtime {
  /** Calls `take` once, with the next bytes of the standard input, or with none at its end. */
  onInput(take: (bytes?: Uint8Array) => void): void;
  readStdin(waits: boolean): Uint8Array | undefined;
  write(descriptor: 1 | 2, text: string): void;
  /** Resolves once no other promise has a callback to run. A `fetch` takes many of those to reach the network. */
  afterPromises(): Promise<void>;
  /** The result tells of the work that has been begun since this call. */
  watchWork(): () => Pending;
}

export const runtime: Runtime = Reflect.get(globalThis, "__toolcell").forSdk;
