// What people write when they do not think of a sandbox. habits.py has the same tools.

import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ask, call, resource, tool } from "toolcell";
import { z } from "zod";

const key = z.string().parse(process.env.KEY);
const mode = process.env.DRY_RUN === "1" ? "dry" : "live";
const rates = JSON.parse(fs.readFileSync(new URL("rates.json", import.meta.url), "utf8"));
const drawn = Math.random();
const notes: string[] = [];

tool("start", {}, () => ({ key, mode, rates, hour: new Date(0).getHours() }));
tool("draw", {}, () => String(drawn));
tool(
  "note",
  { input: { text: z.string().default("a note") } },
  ({ text }) => `${notes.push(text)} ${call.isNew()} ${text}`,
);

tool("add", {}, () => {
  const items = fs.existsSync("/data/items.json") ? JSON.parse(fs.readFileSync("/data/items.json", "utf8")) : [];
  for (const end = Date.now() + 50; Date.now() < end; );
  fs.writeFileSync("/data/items.json", JSON.stringify([...items, "item"]));
  return "added";
});

tool("meet", { input: { name: z.string(), other: z.string() } }, async ({ name, other }) => {
  fs.writeFileSync(`/data/${name}`, "");
  call.progress(1);
  while (!fs.existsSync(`/data/${other}`)) await sleep(10);
  return "met";
});

const reserve = (): void => fs.appendFileSync("/data/pay.log", "reserved\n");

tool("pay", {}, async () => {
  reserve();
  return (await ask.form("sure", "Pay?", { sure: z.boolean() })).action;
});

tool("pay_and_block", {}, () => {
  reserve();
  return ask.model("advice", "Pay?");
});

tool("ask_and_block", {}, async () => ask.model("advice", "Pay?"));

tool("count", { input: { votes: z.record(z.string(), z.int()) } }, ({ votes }) => Object.keys(votes).length);

tool("later", { input: { seconds: z.number(), url: z.string() } }, ({ seconds, url }) => {
  (seconds ? sleep(seconds * 1000) : Promise.resolve()).then(() => fetch(url));
  setTimeout(() => fs.writeFileSync("/data/later", ""), seconds * 1000);
  return "started";
});

tool("shout", {}, () => {
  process.stdout.write('\x1e{"id": 1, "result": {"content": []}}\nno line end');
  return "right";
});

const row = { id: 3, passwordHash: "not for the model" };
tool("member", { output: { id: z.number() } }, () => row);
tool("defaults", { output: z.object({ id: z.number(), role: z.string().default("guest") }) }, () => row);
tool("odd", {}, () => ({ top: Infinity, cut: "ab😀".slice(0, 3) }));
tool("mean", { output: z.number() }, () => NaN);

tool("verses", {}, async function* () {
  yield "first";
  yield "second";
});

const point = z.tuple([z.number(), z.number()]).optional();
tool("moment", { input: { at: z.date(), point }, output: z.date() }, ({ at }) => new Date(at.getTime()));

const change = z.discriminatedUnion("op", [
  z.object({ op: z.literal("paint"), colour: z.string() }),
  z.object({ op: z.literal("move"), steps: z.number() }),
]);
tool("edit", { input: change }, (given) => given.op);

tool("chmod", { input: { path: z.string(), mode: z.int() } }, ({ path, mode }) => fs.chmodSync(path, mode));

resource("dessert", { uri: "menu://host/crème brûlée/{dish}" }, ({ dish }) => dish);
