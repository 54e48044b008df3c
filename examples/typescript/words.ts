// Counts words. `toolcell build examples/typescript/words.ts` makes a component of it.

import { tool } from "toolcell";
import { z } from "zod";

const input = { text: z.string() };
const output = { words: z.int(), commonest: z.array(z.string()).describe("Up to ten, the commonest first.") };

tool("count", { description: "Counts the words of a text.", input, output }, ({ text }) => {
  const words = text.toLowerCase().match(/[\p{L}\p{N}']+/gu) ?? [];
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).map(([word]) => word);
  return { words: words.length, commonest: commonest.slice(0, 10) };
});

tool("echo", { description: "Gives the text back.", input }, ({ text }) => text);
