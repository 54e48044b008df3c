import assert from "node:assert/strict";
import { test } from "node:test";
import { tools } from "./tool.js";

test("greets only someone with a name", () => {
  assert.equal(tools.callTool("greet", '{"name": "Ada"}').val.content[0].val, "Hello, Ada!");
  assert.equal(tools.callTool("greet", '{"name": " "}').val.isError, true);
});
