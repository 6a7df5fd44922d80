// Terra against clients that others wrote. Run by scripts/live/clients.sh.
import { expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { bash, CALC, FIX, say, tempProject, TERRA, until, write } from "../support/project.ts";
import { serve } from "../support/server.ts";

const CLIENTS = `${process.env.TERRA_LIVE_DIR}/clients`;
const WAIT = bash("touch started; sleep 60");

const runIn = (project, env, ...command) =>
  project.finish(
    Bun.spawn(command, { cwd: project.dir, env: { ...project.env, ...env }, stderr: "pipe" }),
  );

test("the Python SDK: streaming, a diff, a yes, a no, a cancel and a reload", async () => {
  using project = tempProject(CALC);
  using endpoint = mockEndpoint([FIX, write("refused", ""), say("It is fixed."), WAIT]);
  const run = await runIn(
    project,
    endpoint.env,
    `${CLIENTS}/python/bin/python`,
    `${import.meta.dir}/acp_client.py`,
    TERRA,
  );
  expect(run.stderr).toBe("");
  const { stops, first, second } = run.json;
  expect([stops, project.exists("refused")]).toEqual([["end_turn", "cancelled"], false]);
  expect(first.filter(({ sessionUpdate }) => sessionUpdate === "agent_message_chunk").length)
    .toBeGreaterThan(2);
  expect(JSON.stringify(first)).toMatch(/"newText":"exports.add = \(a, b\) => a \+ b/);
  expect(JSON.stringify(second)).toMatch(/fix it.*It is fixed\..*changed back: calc.js/);
});

test("acpx: the same", async () => {
  using project = tempProject(CALC);
  using endpoint = mockEndpoint([
    FIX,
    say("It is fixed."),
    write("refused", ""),
    say("Left."),
    WAIT,
    say("Back."),
  ]);
  const acpx = (...args) =>
    runIn(
      project,
      endpoint.env,
      `${CLIENTS}/node/bin/node`,
      `${CLIENTS}/node_modules/.bin/acpx`,
      "--agent",
      `${TERRA} acp --approval ask`,
      "--ttl",
      "1",
      ...args,
    );
  const ended = () =>
    until(() => project.sh(`pgrep -fx '${TERRA} acp --approval ask' || true`) === "");
  expect((await acpx("sessions", "new")).code).toBe(0);
  expect((await acpx("--approve-all", "--format", "json", "fix it")).stdout).toMatch(
    /"type":"diff"[^]*agent_message_chunk[^]*agent_message_chunk[^]*end_turn/,
  );
  await ended();
  await acpx("--deny-all", "add a file");
  expect([project.read("calc.js").includes("a + b"), project.exists("refused")]).toEqual([
    true,
    false,
  ]);
  await ended();
  const waiting = acpx("--approve-all", "wait");
  await until(() => project.exists("started"));
  await acpx("cancel");
  expect((await waiting).stdout).toContain("cancelled");
  await ended();
  expect((await acpx("and now?")).stdout).toContain("Back.");
  expect(textOf(endpoint.requests.at(-1))).toMatch(/fix it[^]*The user said no[^]*and now\?/);
  await ended();
});

test("Schemathesis finds no mismatch between the server and its document", async () => {
  using project = tempProject(CALC);
  using server = await serve(
    project,
    [say("Done.")],
    "--approval",
    "read-only",
    "--max-queue",
    "100000",
  );
  const { stdout, code } = await runIn(
    project,
    { SCHEMATHESIS_HOOKS: `${import.meta.dir}/harmless_checks.py`, PYTHONDONTWRITEBYTECODE: "1" },
    `${CLIENTS}/python/bin/schemathesis`,
    ...["run", `${server.url}/openapi.json`, "-H", `Authorization: Bearer ${server.token}`],
    ...["--checks", "all", "--max-examples", "50", "--seed", "1", "--request-timeout", "120"],
    // That check takes DELETE to remove. Here it cancels, as the document says, and the task can
    // still be read.
    ...["--exclude-checks", "use_after_free"],
  );
  console.log(stdout.slice(-6000));
  expect(code).toBe(0);
});
