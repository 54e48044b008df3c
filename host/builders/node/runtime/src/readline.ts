// `node:readline`, for input that is no terminal. Servers without an SDK read their messages with it.

import { EventEmitter } from "node:events";
import readline from "node:readline";
import promises from "node:readline/promises";
import { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { define } from "./define.ts";

type Input = NodeJS.ReadableStream;
type Output = NodeJS.WritableStream;
type Options = { input: Input; output?: Output; prompt?: string; signal?: AbortSignal };

class Interface extends EventEmitter {
  readonly input: Input;
  readonly output: Output | undefined;
  readonly terminal = false;
  closed = false;
  #prompt: string;
  #rest = "";
  #hasEndedInReturn = false;
  #onAnswer: ((line: string) => void) | undefined;
  readonly #decoder = new StringDecoder();

  constructor(given: Options | Input, output?: Output) {
    super();
    const options = "input" in given ? given : { input: given, output };
    [this.input, this.output, this.#prompt] = [options.input, options.output, options.prompt ?? "> "];
    this.input.on("data", this.#take).on("end", this.#end).on("error", this.#fail).resume();
    options.signal?.addEventListener("abort", () => this.close());
  }

  readonly #take = (chunk: string | Buffer): void => {
    let text = typeof chunk === "string" ? chunk : this.#decoder.write(chunk);
    if (this.#hasEndedInReturn && text.startsWith("\n")) text = text.slice(1);
    this.#hasEndedInReturn = text.endsWith("\r");
    const lines = text.split(/\r\n|\n|\r/);
    lines[0] = this.#rest + lines[0];
    this.#rest = lines.pop() ?? "";
    for (const line of lines) this.#give(line);
  };

  #give(line: string): void {
    const onAnswer = this.#onAnswer;
    this.#onAnswer = undefined;
    if (onAnswer) onAnswer(line);
    else this.emit("line", line);
  }

  readonly #end = (): void => {
    if (this.#rest) this.#give(this.#rest);
    this.close();
  };

  readonly #fail = (error: Error): void => void this.emit("error", error);

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.input.off("data", this.#take).off("end", this.#end).off("error", this.#fail).pause();
    this.emit("close");
  }

  pause(): this {
    this.input.pause();
    return this;
  }

  resume(): this {
    this.input.resume();
    return this;
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  prompt(): void {
    this.output?.write(this.#prompt);
  }

  /** Without a callback it gives a promise, as `node:readline/promises` does. */
  question(query: string, ...rest: unknown[]): Promise<string> | undefined {
    this.output?.write(query);
    const callback = rest.find((it) => typeof it === "function") as ((line: string) => void) | undefined;
    const { promise, resolve } = Promise.withResolvers<string>();
    this.#onAnswer = callback ?? resolve;
    return callback ? undefined : promise;
  }

  [Symbol.asyncIterator](): AsyncIterator<string> {
    // The listeners are added at once, so that no line is missed.
    const lines = new Readable({ objectMode: true, read: () => this.resume() });
    this.on("line", (line) => lines.push(line) || this.pause()).on("close", () => lines.push(null));
    this.on("error", (error) => lines.destroy(error));
    return lines[Symbol.asyncIterator]();
  }
}

const createInterface = (given: Options | Input, output?: Output): Interface => new Interface(given, output);
for (const module of [readline, promises]) define(module, { Interface, createInterface });
