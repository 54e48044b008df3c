// Shows the chart example in Chromium, under the host side of MCP Apps. It prints what it saw, for the test of MCP Apps.

import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { buildSync } from "esbuild";
import { chromium } from "playwright-core";

const HOST = `
  import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";
  window.show = async ({ html, input, result }) => {
    const frame = document.body.appendChild(document.createElement("iframe"));
    frame.sandbox = "allow-scripts";
    const bridge = new AppBridge(null, { name: "test", version: "1" }, { serverTools: {} });
    bridge.oncalltool = (params) => window.callTool(params);
    bridge.oninitialized = () => bridge.sendToolInput({ arguments: input }).then(() => bridge.sendToolResult(result));
    await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
    frame.srcdoc = html;
  };`;

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args }));
const [tool] = (await client.listTools()).tools;
const { resourceUri } = (tool._meta as { ui: { resourceUri: string } }).ui;
const { text: html } = (await client.readResource({ uri: resourceUri })).contents[0] as { text: string };
const input = { numbers: [0, 1, 1, 1, 2, 3, 8], bins: 4 };
const result = await client.callTool({ name: tool.name, arguments: input });

// Playwright's own flags keep the browser from asking for updates, and no name resolves.
const browser = await chromium.launch({
  executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"],
  timeout: 180_000,
});
const page = await browser.newPage();
page.setDefaultTimeout(180_000);
page.on("pageerror", (error) => console.error(error));
const called: string[] = [];
await page.exposeFunction("callTool", (params: { name: string }) => {
  called.push(params.name);
  return client.callTool(params);
});
const bundle = buildSync({ stdin: { contents: HOST, resolveDir: import.meta.dirname }, bundle: true, write: false });
await page.addScriptTag({ content: bundle.outputFiles[0].text });
await page.evaluate(`show(${JSON.stringify({ html, input, result })})`);

const frame = page.frameLocator("iframe");
async function heights(count: number): Promise<number[]> {
  await frame.locator(`#bars div:nth-child(${count}):last-child`).waitFor();
  return frame.locator("#bars div").evaluateAll((bars) => bars.map((bar) => bar.clientHeight));
}
const first = await heights(4);
await frame.locator("#bins").fill("2");
console.log(JSON.stringify({ first, second: await heights(2), called }));
await Promise.all([browser.close(), client.close()]);
