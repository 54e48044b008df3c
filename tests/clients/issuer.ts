// An OAuth issuer on the address given. Any client may register, and Ada agrees to whatever it asks for.

import { createServer } from "node:http";
import Provider from "oidc-provider";

const [host, port] = (process.argv[2] ?? "").split(":");
const provider = new Provider(`http://${host}:${port}`, {
  // A client is held to those of these scopes that it registered with, so one to step up to must not be among them.
  scopes: ["openid", "mcp"],
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: () => ({ scope: "mcp fetch", accessTokenFormat: "jwt" }),
    },
  },
});
const serve = provider.callback();

createServer(async (request, response) => {
  if (!request.url?.startsWith("/interaction/")) {
    return serve(request, response);
  }
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "ada", clientId: String(params.client_id) });
  grant.addOIDCScope(String(params.scope));
  grant.addResourceScope(String(params.resource), String(params.scope));
  const result = { login: { accountId: "ada" }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}).listen(Number(port), host);
