// Work that 0.1.0 left half done: its last server was killed.
import { expect, test } from "bun:test";
import { mockEndpoint, textOf } from "../support/mock.ts";
import { call, edit, jsonLines, say, write } from "../support/project.ts";
import { serve } from "../support/server.ts";
import { openTerminal } from "../support/terminal.ts";
import { unpacked } from "./unpack.ts";

const FIXTURE = "0.1.0/unfinished.tar.gz";
const SESSIONS = { compacted: "87bf5cfa75cf", withGoal: "dc7949f560d7" };
const TASKS = {
  running: "94a4c693-62d2-47cb-924f-a22b1ded9385",
  waiting: "67d7f768-dff7-4ac5-97c5-283627edf179",
};

test("an open goal goes on, with its plan, its question and its check", async () => {
  using project = unpacked(FIXTURE);
  using mock = mockEndpoint([edit("cart.sh", "$1 + $2", "$1 * $2"), say("Mended.")]);
  const { json } = await project.terra("run", "Yes", "--resume", SESSIONS.withGoal, "--as-json", {
    env: mock.env,
  });
  expect(json).toMatchObject({
    status: "done",
    changed: ["cart.sh"],
    verification: { command: "bash tests/cart.sh", passed: true, baseline_passed: false },
  });
  expect(textOf(mock.requests[0])).toMatch(
    /I need to know[^]*Answered: Should a quantity multiply\? Yes[^]*Mend the/,
  );
  expect((await project.terra("audit", "verify")).code).toBe(0);
});

test("a compacted session resumes, twice, with its summary, its artifacts and the user's words", async () => {
  using project = unpacked(FIXTURE);
  using mock = mockEndpoint([
    call("read_file", { path: "artifact:b5e291b41315", offset: 4000 }),
    say("Oui."),
    say("Si."),
  ]);
  for (const message of ["go on", "and again"]) {
    await project.terra("run", message, "--resume", SESSIONS.compacted, { env: mock.env });
  }
  expect(mock.refusals).toEqual([]);
  expect(textOf(mock.requests[2])).toMatch(
    /count the numbers[^]*The numbers were counted[^]*in French[^]*Noted\.[^]*go on[^]*4000\t4000[^]*Oui\.[^]*and again/,
  );
  const script = jsonLines((await project.terra("sessions", "script", SESSIONS.compacted)).stdout);
  expect(script.map(({ text }) => text).join()).toMatch(
    /^Reading\.,,Verdict: 400,There are 400.*Noted\.,,Oui\.,Si\.$/,
  );
});

test("what was undone can be redone, and each turn can still be undone", async () => {
  using project = unpacked(FIXTURE);
  await project.terra("redo");
  expect(project.read("numbers.txt")).toEndWith("four hundred\n");
  await project.terra("undo");
  await project.terra("undo");
  expect(project.read("numbers.txt")).toEndWith("400\n");
  expect([project.read("gone.txt"), project.exists("made"), project.exists("link")]).toEqual([
    "old\n",
    false,
    false,
  ]);
});

test("the task that waited runs, and the one that was running does not run again", async () => {
  using project = unpacked(FIXTURE);
  using server = await serve(project, [write("note", ""), say("Ran at last.")]);
  await server.reaches(TASKS.waiting, "done");
  expect(await server.json("GET", `/v1/tasks/${TASKS.waiting}`)).toMatchObject({
    answer: "Ran at last.",
    verification: { command: "test -f cart.sh" },
  });
  expect((await server.json("GET", `/v1/tasks/${TASKS.running}`)).status).toBe("interrupted");
  expect(await (await server.request("GET", `/v1/tasks/${TASKS.running}/events`)).text()).toContain(
    "sleep 60",
  );
});

test("the line history and an evaluation's results open", async () => {
  using project = unpacked(FIXTURE);
  const { json } = await project.terra("eval", "report", "..", "--as-json");
  expect(json).toMatchObject({ refused_claims: 3, tasks: [{ id: "js-slug" }] });
  using terminal = openTerminal(project, ["--provider", "dry-run"]);
  await terminal.see("terra> ");
  terminal.keys("\x1b[A\x1b[A\r");
  await terminal.see("steps a turn");
});
