import { tool } from "toolcell";
import { z } from "zod";

tool("echo", { description: "Gives the text back.", input: { text: z.string() } }, ({ text }) => text);
