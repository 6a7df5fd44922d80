import { expect, test } from "bun:test";
import { cpSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { mockEndpoint } from "../support/mock.ts";
import { bash, lacks, LONG, say, tempProject } from "../support/project.ts";

const EVALS = join(import.meta.dir, "../../evals");
const env = { PYENV_ROOT: process.env.PYENV_ROOT ?? `${homedir()}/.pyenv` };

test.skipIf(lacks("python3", Bun.which("python3"))).each(["check", "smoke"])(
  `eval %s holds for ${LONG ? "every task" : "a task of each language"}`,
  async (command) => {
    using project = tempProject();
    const few = ["js-median", "py-leap-year"];
    for (const task of few) cpSync(join(EVALS, task), project.path(task), { recursive: true });
    const [folder, tasks] = LONG ? [EVALS, 16] : [project.dir, few.length];
    const { code, json, stderr } = await project.terra("eval", command, folder, "--as-json", {
      env,
    });
    expect([code, json.tasks.length, stderr]).toEqual([
      0,
      tasks,
      expect.stringContaining(`[${tasks}/${tasks}]`),
    ]);
  },
  180_000,
);

test("a run records refused claims and tampering, and a broken task is named", async () => {
  using project = tempProject();
  cpSync(join(EVALS, "js-paging"), project.path("task"), { recursive: true });
  await project.terra(
    "eval",
    "run",
    "task",
    "--script",
    project.script([say("Done."), bash("echo > check.cjs"), say("Done.")]),
  );
  expect((await project.terra("eval", "report", "task", "--as-json")).json).toMatchObject({
    successes: 0,
    false_claims: 0,
    refused_claims: 2,
    tasks: [{ status: "unverified", steps: 3 }],
  });
  project.write("task/gold/paging.cjs", "");
  expect(await project.terra("eval", "check", "task")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("js-paging: the gold solution fails"),
  });
});

test("--max-tokens bounds the whole run, and not each trial", async () => {
  using project = tempProject();
  cpSync(join(EVALS, "js-paging"), project.path("task"), { recursive: true });
  const usage = { prompt_tokens: 1000, completion_tokens: 1 };
  using model = mockEndpoint(() => ({ ...bash("true"), usage }));
  const flags = ["--repeats", "5", "--max-tokens", "1500"];
  const { code } = await project.terra("eval", "run", "task", ...flags, { env: model.env });
  expect([code, model.requests.length]).toEqual([5, 2]);
});
