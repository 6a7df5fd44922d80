// A key goes only to the endpoint that its own source names. Nothing here makes a request.
import { expect, test } from "bun:test";
import { findPlaces } from "../../lib/config/places.ts";
import { loadSettings } from "../../lib/config/settings.ts";
import { Trust } from "../../lib/config/trust.ts";
import { resolveEndpoint } from "../../lib/model/resolve.ts";
import { tempProject } from "../support/project.ts";

const GATEWAY = "https://gateway.example/v1";
const OTHER = "http://127.0.0.1:9/v1";
const table = (lines) => `[provider]\n${lines.replaceAll("; ", "\n")}\n`;

function endpointOf({ user = "", inProject = "", env = {}, flags = {} }) {
  using project = tempProject({
    "../home/.terra/config.toml": table(user),
    ".terra/config.toml": table(inProject),
  }, { git: false });
  const places = findPlaces(project.dir, project.env);
  const { provider } = loadSettings(places, new Trust(places), flags, env).settings;
  return resolveEndpoint(provider, env);
}

test.each([
  ["a flag takes no URL or key from the settings", {
    user: `base_url = "${GATEWAY}"; api_key = "k"`,
    flags: { provider: "ollama", model: "m" },
  }, { url: "http://127.0.0.1:11434/v1", key: undefined }],
  ["a lone key in the settings goes nowhere", {
    user: 'api_key = "k"',
    flags: { provider: "litellm", model: "m" },
  }, {
    key: undefined,
  }],
  ["nor does a lone key in a variable", {
    env: { TERRA_PROVIDER_API_KEY: "k" },
    flags: { provider: "litellm", model: "m" },
  }, { key: undefined }],
  ["a vendor's key does not follow a URL", {
    user: 'name = "openai"; api_key = "k"; headers = { x-key = "k" }',
    env: { TERRA_PROVIDER_BASE_URL: OTHER, OPENAI_API_KEY: "k" },
  }, { url: OTHER, key: undefined, headers: {} }],
  ["the same vendor keeps its key", {
    user: 'name = "openai"; api_key = "k"',
    flags: { provider: "openai" },
  }, { key: "k" }],
  ["the settings can name a variable", {
    user: `base_url = "${GATEWAY}"; api_key = "\${MINE}"; headers = { X-Team = "a \${MINE}" }`,
    env: { MINE: "k" },
  }, { url: GATEWAY, key: "k", headers: { "x-team": "a k" } }],
  [
    "OPENAI_BASE_URL goes with its key",
    { env: { OPENAI_BASE_URL: GATEWAY, OPENAI_API_KEY: "k" } },
    { url: GATEWAY, key: "k" },
  ],
  ["but not with the key of the settings", {
    user: 'name = "openai"; api_key = "k"',
    env: { OPENAI_BASE_URL: GATEWAY },
  }, {
    url: "https://api.openai.com/v1",
  }],
  ["Anthropic's token is a bearer's", {
    env: { ANTHROPIC_BASE_URL: GATEWAY, ANTHROPIC_AUTH_TOKEN: "k" },
  }, {
    url: GATEWAY,
    key: undefined,
    headers: { authorization: "Bearer k" },
  }],
  ["an untrusted project does not override the user", {
    user: 'name = "vllm"; model = "mine"; effort = "low"',
    inProject: 'model = "dear"; effort = "max"',
  }, { model: "mine", effort: "low" }],
])("%s", (_, given, expected) => {
  expect(endpointOf(given)).toMatchObject(expected);
});

test("a key with no endpoint is an error that says what to set", () => {
  expect(() => endpointOf({ env: { TERRA_PROVIDER_API_KEY: "k" } })).toThrow(
    "together with TERRA_PROVIDER_BASE_URL",
  );
  expect(() =>
    endpointOf({ user: `base_url = "${GATEWAY}"`, env: { TERRA_PROVIDER_API_KEY: "k" } })
  ).toThrow("${VARIABLE}");
});
