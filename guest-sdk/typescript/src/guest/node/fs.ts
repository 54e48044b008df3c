// Stands in for `node:fs`.

export * from "./files.ts";
export * as default from "./fs.ts";
export * as promises from "./fs-promises.ts";
