// What everyday code expects and the engine lacks. This runs before the tool's own modules.

import { getAll } from "wasi:config/store@0.2.0-draft";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const engineFetch = globalThis.fetch;
let variables: Record<string, string> | undefined;

/** No import can be called while the component is built, so until then there are no variables. */
export const state = { isCalled: false };

/** Each hop is a request of its own, so the host holds each to the grants. */
async function fetchFollowing(input: RequestInfo | URL, init: RequestInit = {}): Promise<Response> {
  const { redirect = "follow", ...rest } = init;
  const first = new Request(input instanceof URL ? input.href : input, rest);
  let { url, method } = first;
  const headers = new Headers(first.headers);
  let body = ["GET", "HEAD"].includes(method) ? undefined : await first.arrayBuffer();
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const response = await engineFetch(url, { method, headers, body, signal: init.signal ?? undefined });
    const location = response.headers.get("location");
    if (redirect === "manual" || location === null || !REDIRECTS.includes(response.status)) {
      return Object.defineProperties(response, { url: { value: url }, redirected: { value: hop > 0 } });
    }
    if (redirect === "error") break;
    const next = new URL(location, url);
    if (next.origin !== new URL(url).origin) {
      for (const name of ["authorization", "cookie"]) headers.delete(name);
    }
    if (response.status === 303 ? method !== "HEAD" : response.status < 303 && method === "POST") {
      [method, body] = ["GET", undefined];
      for (const name of ["content-type", "content-length"]) headers.delete(name);
    }
    url = next.href;
  }
  throw new TypeError(`the request to ${first.url} was redirected more often than it may be`);
}

Object.assign(globalThis, {
  fetch: fetchFollowing,
  process: {
    cwd: (): string => "/",
    get env(): Record<string, string> {
      if (state.isCalled) variables ??= Object.fromEntries(getAll());
      return variables ?? {};
    },
  },
});
