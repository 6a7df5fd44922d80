import { spyOn } from "bun:test";
import { createServer } from "node:http";
import { answer } from "./mcp_server.mjs";

/**
 * A certified authorisation server, and an MCP server that takes only its tokens. Both are on
 * loopback.
 */
export async function protectedServer() {
  // It warns of each default that is not fit for production.
  const muted = ["warn", "info"].map((level) => spyOn(console, level).mockImplementation(() => {}));
  const { Provider } = await import("oidc-provider");
  const http = createServer();
  await new Promise((resolve) => http.listen(0, "127.0.0.1", resolve));
  const issuer = `http://127.0.0.1:${http.address().port}`;
  const seen = new Set();
  const expired = new Set();
  const mcp = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      if (request.url.includes("/.well-known/oauth-protected-resource")) {
        return Response.json({
          resource: url,
          authorization_servers: [issuer],
          scopes_supported: ["tools"],
        });
      }
      const token = request.headers.get("authorization")?.slice("Bearer ".length);
      if (!token || expired.has(token) || (await provider.AccessToken.find(token))?.aud !== url) {
        return new Response("", { status: 401, headers: { "www-authenticate": "Bearer" } });
      }
      seen.add(token);
      if (request.method !== "POST") return new Response("", { status: 405 });
      const reply = answer(await request.json(), token);
      return reply ? Response.json(reply) : new Response("", { status: 202 });
    },
  });
  const url = `${mcp.url}mcp`;
  const provider = new Provider(issuer, {
    scopes: ["openid", "offline_access", "tools"],
    features: {
      registration: { enabled: true },
      resourceIndicators: {
        useGrantedResource: () => true,
        getResourceServerInfo: () => ({ scope: "tools" }),
      },
    },
  });
  const grants = [];
  provider.on("grant.success", ({ oidc }) => grants.push(oidc.params.grant_type));
  http.on("request", provider.callback());
  return {
    url,
    grants,
    seen,
    expire: () => seen.forEach((token) => expired.add(token)),
    [Symbol.dispose]: () =>
      void (mcp.stop(true), http.close(), muted.forEach((spy) => spy.mockRestore())),
  };
}

/** Does what a person does in a browser: signs in, and consents. */
export async function browse(address) {
  const cookies = new Map();
  let body;
  for (;;) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(address, {
      method: body ? "POST" : "GET",
      body,
      headers,
      redirect: "manual",
    });
    for (const cookie of response.headers.getSetCookie()) {
      cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    }
    const page = await response.text();
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    body = prompt && new URLSearchParams({ prompt, login: "someone", password: "any" });
    if (response.headers.has("location")) {
      address = new URL(response.headers.get("location"), address);
    } else if (!prompt) return page;
  }
}
