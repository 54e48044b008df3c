// The builder gives this `Buffer` to each module that uses the global one.

export { Buffer } from "node:buffer";
