// undici opens its own sockets, which no cell can. So its dispatchers are replaced by one that asks the host.

/** The files of undici 5 to 7 whose classes would connect. */
export const CONNECTING = /[/\\]undici[/\\]lib[/\\](dispatcher[/\\])?(agent|client|pool|(env-http-)?proxy-agent)\.js$/;

/** It extends that copy's own base class, on which undici puts `request`, `stream` and the like. */
export const REPLACEMENT = `module.exports = globalThis.__toolcell.dispatcherOn(require("./dispatcher"));`;
