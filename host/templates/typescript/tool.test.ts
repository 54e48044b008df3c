import assert from "node:assert/strict";
import { test } from "node:test";
import { greet } from "./tool.ts";

test("greets only someone with a name", () => {
  assert.equal(greet({ name: "Ada" }), "Hello, Ada!");
  assert.throws(() => greet({ name: " " }), /empty/);
});
