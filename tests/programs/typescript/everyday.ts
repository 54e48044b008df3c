// Everyday TypeScript, written as it would be for the official SDK.

import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { ask, call, image, instructions, kv, needs, prompt, resource, tool } from "toolcell";
import { z } from "zod";

instructions("Ask first.");
needs.store("Notes");
needs.folder("/data", "Files", { write: true });
const notes = new kv.Bucket<{ city: string }>();
const Order = z.object({ size: z.enum(["s", "l"]), due: z.iso.date() });

tool(
  "postpone",
  { description: "Postpones an order.", input: { order: Order, days: z.int().min(1).default(1) }, output: Order },
  ({ order, days }) => ({ ...order, due: new Date(Date.parse(order.due) + days * 864e5).toISOString().slice(0, 10) }),
);

tool("library", { output: z.array(z.string()) }, () => [
  escape("é".normalize("NFD")),
  process.env.GIVEN ?? "",
  "Grüße, 世界 42!".replace(/[^\p{L}\s]/gu, "").replace(/\P{Script=Latin}+/gu, "-"),
  Buffer.from("é").toString("base64"),
]);

tool("files", { input: { name: z.string() } }, async ({ name }) => {
  const file = path.join("/data/a/b", name);
  await fs.mkdir("/data/a/b", { recursive: true });
  await fs.writeFile(file, "é".repeat(100_000));
  await fs.appendFile(file, new Uint8Array([33]));
  // This opens more files than a call may hold at once.
  for (let time = 0; time < 600; time++) await fs.readdir("/data/a");
  await fs.rename(file, "/data/moved");
  const listed = (await fs.readdir("/data", { recursive: true })).sort();
  await fs.rm("/data/a", { recursive: true });
  const end = (await fs.readFile("/data/moved", "utf8")).slice(-2);
  return { listed, end, size: (await fs.stat("/data/moved")).size, isLeft: existsSync("/data/a") };
});

tool("wait", {}, async () => {
  const order: number[] = [];
  const after = async (milliseconds: number) => {
    await new Promise((wake) => setTimeout(wake, milliseconds));
    order.push(milliseconds);
  };
  await Promise.all([after(200), after(1)]);
  call.log("info", call.timeLeft() > 1 && call.caller() === undefined ? "woke" : "wrong");
  return { result: order };
});

tool("post", { input: z.object({ url: z.url(), body: z.string() }) }, async ({ url, body }) => {
  return (await fetch(url, { method: "POST", body })).text();
});

tool("fail", { input: { how: z.string().refine((how) => how !== "refined", "not that") } }, ({ how }) => {
  if (how === "") throw new RangeError("division by zero");
  return image(new Uint8Array([1]));
});

tool("remember", {}, async () => {
  const answer = await ask.form("home", "Where?", { city: z.string() });
  if (answer.action !== "accept") return "never mind";
  notes.set("home", answer.data);
  return answer.data.city;
});

resource("note", { uri: "everyday://{key}", list: () => notes.keys().map((key) => `everyday://${key}`) }, ({ key }) =>
  notes.get(key),
);

prompt("greet", { input: { tone: z.enum(["warm", "wry", "dry"]), times: z.coerce.number().default(1) } }, (args) =>
  Array.from({ length: args.times }, () => ({ role: "user" as const, content: args.tone })),
);
