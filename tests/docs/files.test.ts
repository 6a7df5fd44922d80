import { expect, test } from "bun:test";
import { mockEndpoint } from "../support/mock.ts";
import { bash, CALC, FIX, jsonLines, say, tempProject } from "../support/project.ts";
import { objectionTo } from "./command_lines.ts";
import { blocksIn, cases } from "./examples.ts";

/** Why each settings file refuses this text. It stays untrusted, so nothing that it names starts. */
async function refusalsOf(text) {
  const refusals = [];
  for (const file of ["config.toml", "constitution.toml"]) {
    using project = tempProject({ [`.terra/${file}`]: text }, { git: false });
    const { code, stderr } = await project.terra("cage", "check", "ls");
    if (code !== 0) refusals.push(stderr);
  }
  return refusals;
}

test("a misspelt setting is noticed", async () => {
  expect(await refusalsOf('[mcp.a]\ncommand = "true"\ntimeout = 1')).toHaveLength(2);
  expect(await refusalsOf('[sandbox]\nwriteable = ["out"]')).toHaveLength(2);
});

test.each(cases("TOML", blocksIn("toml")))(
  "%s is valid as settings or as a constitution",
  async (_, { text }) => {
    const refusals = await refusalsOf(text);
    expect(refusals.length, refusals.join("")).toBeLessThan(2);
  },
);

/** The path of each key in a JSON value. */
function keysOf(value, path = "") {
  if (Array.isArray(value)) return value.flatMap((item) => keysOf(item, `${path}[]`));
  return Object.entries(typeof value === "object" && value || {})
    .flatMap(([key, inner]) => [`${path}.${key}`, ...keysOf(inner, `${path}.${key}`)]);
}

/** Each kind of JSON sample, by a key that only it has. */
const JSON_CHECKS = {
  async tool_calls(text) {
    using project = tempProject({ "../script.jsonl": text });
    const { stdout } = await project.terra("run", "go", "--events", "--script", "../script.jsonl");
    const [events, replies] = [stdout, text].map(jsonLines);
    expect(events.filter(({ type }) => type === "tool_result")).toMatchObject(
      replies.flatMap((reply) => reply.tool_calls ?? []).map(({ name }) => ({
        tool: name,
        ok: true,
      })),
    );
    expect(events.at(-1).result).toMatchObject({ status: "done", answer: replies.at(-1).text });
  },
  async verification(text) {
    using project = tempProject(CALC);
    const { events } = await project.run(
      [bash("echo > .terra/config.toml"), FIX],
      "--check",
      "node --test",
    );
    const printed = keysOf(events.at(-1).result);
    expect(keysOf(JSON.parse(text)).filter((key) => !printed.includes(key))).toEqual([]);
  },
  async test_command(text) {
    const task = `evals/${JSON.parse(text).id}`;
    using project = tempProject({
      [`${task}/task.json`]: text,
      [`${task}/gold/calc.js`]: CALC["calc.js"].replace("a - b", "a + b"),
    });
    for (const [name, content] of Object.entries(CALC)) {
      project.write(`${task}/repo/${name}`, content);
    }
    const { code, stdout, stderr } = await project.terra("eval", "check", "evals");
    expect(code, stdout + stderr).toBe(0);
  },
  async agent_servers(text) {
    using project = tempProject({}, { git: false });
    const [{ command, args }] = Object.values(JSON.parse(text).agent_servers);
    expect([command, await objectionTo(project, args)]).toEqual(["terra", undefined]);
  },
};

test.each(cases("JSON", blocksIn("json", "jsonl")))(
  "%s is JSON as Terra takes or gives it",
  async (_, { text }) => {
    const kind = Object.keys(JSON_CHECKS).find((key) => text.includes(`"${key}"`));
    expect(kind, "A new kind of sample needs its entry in JSON_CHECKS.").toBeDefined();
    await JSON_CHECKS[kind](text);
  },
);

const agents = blocksIn("markdown", "md").filter(({ text }) => /^---\n[^]*^role:/m.test(text));

test.each(cases("agent file", agents))("%s is offered as an agent", async (_, { text }) => {
  using project = tempProject({ ".terra/agents/sample.md": text });
  using model = mockEndpoint([say("Done.")]);
  await project.terra("run", "go", { env: model.env });
  expect(JSON.stringify(model.requests[0])).toContain(/^description: (.*)/m.exec(text)[1]);
});
