import { expect, test } from "bun:test";
import { tempProject } from "../support/project.ts";

test.each([
  ["vllm", "/v1?api-version=7&key=a%2Fb", "/v1/chat/completions?api-version=7&key=a%2Fb"],
  ["vllm", "/v1/chat/completions/?v=1", "/v1/chat/completions?v=1"],
  ["vllm", "?to=/", "/chat/completions?to=/"],
  ["llama.cpp", "/v1/?v=1", "/props?v=1 /v1/chat/completions?v=1"],
  ["anthropic", "/proxy/v1?v=1", "/proxy/v1/messages?v=1"],
])("a base URL for %s keeps its query: %s", async (provider, base, expected) => {
  using project = tempProject({}, { git: false });
  const asked = [];
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (
      { url },
    ) => (asked.push(url.replace(server.url.origin, "")), new Response("", { status: 401 })),
  });
  const env = { TERRA_PROVIDER_BASE_URL: server.url.origin + base };
  await project.terra("run", "hi", "--provider", provider, "--model", "m", { env });
  expect(asked.join(" ")).toBe(expected);
});

test("an error does not show the query, which may hold a key", async () => {
  using project = tempProject({}, { git: false });
  const { stderr } = await project.terra("run", "hi", {
    env: { TERRA_PROVIDER_BASE_URL: "http://127.0.0.1:9/v1?key=hidden" },
  });
  expect(stderr).toContain("Cannot reach http://127.0.0.1:9/v1 (");
});
