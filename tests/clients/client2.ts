import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { about, answer, args, capabilities, run, target } from "./scenario.ts";

const client = new Client(about, { capabilities, versionNegotiation: { mode: "auto" } });
client.setRequestHandler("elicitation/create", () => answer);
await client.connect(
  URL.canParse(target)
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args }),
);

await run({
  revision: client.getNegotiatedProtocolVersion(),
  list: () => client.listTools(),
  call: (name, input, onprogress) => client.callTool({ name, arguments: input }, { onprogress }),
  close: () => client.close(),
});
