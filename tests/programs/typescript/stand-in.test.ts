import assert from "node:assert";
import { test } from "node:test";
import { ask, call, kv, testing, tool } from "../../../guest-sdk/typescript/src/index.ts";

const count = tool("count", {}, () => {
  call.progress(1, 2);
  return [new kv.Bucket().increment("calls"), ask.model("name", "Say a name.")];
});

test("each stand-in starts empty, answers questions and keeps what it is told", () => {
  const answers = { name: { content: { type: "text", text: "Ada" } } };
  const host = testing.host(answers);
  assert.deepEqual([count({})[0], count({})], [1, [2, "Ada"]]);
  assert.deepEqual(host.progresses[0], [1, 2, undefined]);
  testing.host(answers);
  assert.equal(count({})[0], 1);
  testing.host();
  assert.throws(() => count({}), /no answer/);
});
