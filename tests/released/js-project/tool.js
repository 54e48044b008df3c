/**
 * The host checks the arguments against `input` before `run` is called.
 * @type {Record<string, { description: string, input: object, run: (args: any) => string }>}
 */
const TOOLS = {
  greet: {
    description: "Greets someone by name.",
    input: {
      type: "object",
      properties: { name: { type: "string", description: "Who to greet." } },
      required: ["name"],
    },
    /** @param {{ name: string }} args */
    run({ name }) {
      if (name.trim() === "") throw new Error("the name is empty");
      return `Hello, ${name}!`;
    },
  },
};

/** The interface `tools` of wit/mcp.wit. */
export const tools = {
  listTools() {
    return Object.entries(TOOLS).map(([name, { description, input }]) => ({
      name,
      description,
      inputSchema: JSON.stringify(input),
    }));
  },

  /**
   * @param {string} name
   * @param {string} args
   */
  callTool(name, args) {
    try {
      return result(TOOLS[name].run(JSON.parse(args)), false);
    } catch (error) {
      return result(String(error), true);
    }
  },
};

/**
 * @param {string} text
 * @param {boolean} isError
 */
function result(text, isError) {
  return { tag: "complete", val: { content: [{ tag: "text", val: text }], isError } };
}
