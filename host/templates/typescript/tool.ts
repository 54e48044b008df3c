import { tool } from "toolcell";
import { z } from "zod";

export const greet = tool(
  "greet",
  { description: "Greets someone by name.", input: z.object({ name: z.string().describe("Who to greet.") }) },
  ({ name }) => {
    if (name.trim() === "") throw new Error("the name is empty");
    return `Hello, ${name}!`;
  },
);
