// Stands in for `node:fs/promises`.

import * as files from "./files.ts";

function promised<A extends unknown[], R>(work: (...args: A) => R): (...args: A) => Promise<R> {
  return async (...args) => work(...args);
}

export const access = promised(files.accessSync);
export const appendFile = promised(files.appendFileSync);
export const copyFile = promised(files.copyFileSync);
export const lstat = promised(files.lstatSync);
export const mkdir = promised(files.mkdirSync);
export const readdir = promised(files.readdirSync);
export const readFile = promised(files.readFileSync);
export const realpath = promised(files.realpathSync);
export const rename = promised(files.renameSync);
export const rm = promised(files.rmSync);
export const rmdir = promised(files.rmdirSync);
export const stat = promised(files.statSync);
export const unlink = promised(files.unlinkSync);
export const writeFile = promised(files.writeFileSync);

export * as default from "./fs-promises.ts";
