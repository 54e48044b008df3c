// Logs a handler's error, with the places in the author's own files.

import { readFileSync } from "node:fs";
import { InvalidArguments } from "../schema.ts";

/** The builder writes this: the file and the line for each line of the bundle that is the author's. */
const PLACES = "/toolcell/app/.toolcell/places.json";

/** Gives what the client is told. */
export function report(error: unknown): string {
  if (error instanceof InvalidArguments) return error.message;
  if (error instanceof Error) {
    const places: Record<string, string> = JSON.parse(readFileSync(PLACES, "utf8"));
    const frames = (error.stack ?? "").split("\n").flatMap((frame) => {
      const [place, line] = frame.match(/\/toolcell\/app\/\.toolcell\/tool\.js:(\d+):\d+/) ?? [];
      return place && places[line] ? [frame.replace(place, places[line])] : [];
    });
    console.error([String(error), ...frames, ...(error.cause ? [`caused by ${error.cause}`] : [])].join("\n"));
  } else {
    console.error(error);
  }
  return String(error);
}
