// Everyday TypeScript, written as it would be for the official SDK.

import { ask, call, image, instructions, kv, needs, prompt, resource, tool } from "toolcell";
import { z } from "zod";

instructions("Ask first.");
needs.store("Notes");
const notes = new kv.Bucket<{ city: string }>();
const Order = z.object({ size: z.enum(["s", "l"]), due: z.iso.date() });

tool(
  "postpone",
  { description: "Postpones an order.", input: { order: Order, days: z.int().min(1).default(1) }, output: Order },
  ({ order, days }) => ({ ...order, due: new Date(Date.parse(order.due) + days * 864e5).toISOString().slice(0, 10) }),
);

tool("library", { output: z.array(z.string()) }, () => [escape("é".normalize("NFD")), process.env.GIVEN ?? ""]);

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
