// A guest that implements the contract by hand, with no SDK. `jco componentize` makes a component of it.

const INPUT = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };

const COUNTS = {
  type: "object",
  properties: {
    words: { type: "integer" },
    commonest: { type: "array", items: { type: "string" }, description: "Up to ten, the commonest first." },
  },
  required: ["words", "commonest"],
};

/**
 * @param {string} text
 * @returns {{ words: number, commonest: string[] }}
 */
function count(text) {
  const words = text.toLowerCase().match(/[^\s.,;:!?()"]+/g) ?? [];
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).map(([word]) => word);
  return { words: words.length, commonest: commonest.slice(0, 10) };
}

/** The interface `tools` of wit/mcp.wit. */
export const tools = {
  listTools() {
    const inputSchema = JSON.stringify(INPUT);
    return [
      { name: "count", description: "Counts the words of a text.", inputSchema, outputSchema: JSON.stringify(COUNTS) },
      { name: "echo", description: "Gives the text back.", inputSchema },
    ];
  },

  /**
   * @param {string} name
   * @param {string} args
   */
  callTool(name, args) {
    const { text } = JSON.parse(args);
    const result =
      name === "count"
        ? { content: [], structured: JSON.stringify(count(text)) }
        : { content: [{ tag: "text", val: text }] };
    return { tag: "complete", val: { ...result, isError: false } };
  },
};
