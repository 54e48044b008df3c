// The official client, given nothing but a server's URL. It logs in as often as it is told to, and calls one tool.

import { type OAuthClientProvider, UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";

const [url = "", params = ""] = process.argv.slice(2);
const callback = "http://127.0.0.1/callback";
const kept: { client?: OAuthClientInformationMixed; tokens?: OAuthTokens; verifier?: string; code?: string } = {};
const logins: (string | null)[] = [];

/** Does what a browser would, up to the redirect back to the client. */
async function browse(start: URL): Promise<string> {
  const cookies = new Map<string, string>();
  let place = start;
  while (!place.href.startsWith(callback)) {
    const response = await fetch(place, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    for (const [cookie = ""] of response.headers.getSetCookie().map((line) => line.split(";"))) {
      cookies.set(cookie.split("=")[0] ?? "", cookie);
    }
    place = new URL(response.headers.get("location") ?? fail(await response.text()), place);
  }
  return place.searchParams.get("code") ?? fail(place.href);
}

function fail(why: string): never {
  throw new Error(why);
}

const authProvider: OAuthClientProvider = {
  redirectUrl: callback,
  clientMetadata: { redirect_uris: [callback], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void Object.assign(kept, { client }),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void Object.assign(kept, { tokens }),
  codeVerifier: () => kept.verifier ?? "",
  saveCodeVerifier: (verifier) => void Object.assign(kept, { verifier }),
  redirectToAuthorization: async (place) => {
    logins.push(place.searchParams.get("scope"));
    kept.code = await browse(place);
  },
};

while (logins.length < 3) {
  const transport = new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const client = new Client({ name: "test", version: "0" });
  try {
    await client.connect(transport);
    console.log(JSON.stringify({ result: await client.callTool(JSON.parse(params)), logins }));
    break;
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) {
      throw error;
    }
    await transport.finishAuth(kept.code ?? "");
  } finally {
    await client.close();
  }
}
