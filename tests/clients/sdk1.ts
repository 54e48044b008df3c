import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { about, answer, args, capabilities, run, target } from "./scenario.ts";

const transport: Transport = URL.canParse(target)
  ? new StreamableHTTPClientTransport(new URL(target))
  : new StdioClientTransport({ command: target, args });

// This client tells the agreed revision to its transport alone.
let revision: string | undefined;
const tellTransport = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (agreed: string): void => {
  revision = agreed;
  tellTransport?.(agreed);
};

const client = new Client(about, { capabilities });
client.setRequestHandler(ElicitRequestSchema, () => answer);
await client.connect(transport);

await run({
  revision,
  list: () => client.listTools(),
  call: (name, input, onprogress) => client.callTool({ name, arguments: input }, undefined, { onprogress }),
  close: () => client.close(),
});
