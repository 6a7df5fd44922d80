import { expect, test } from "bun:test";
import { modelFor } from "../support/backlog.ts";
import { CALC, FIX, lacks, tempProject, TERRA } from "../support/project.ts";
import { linesOf, objectionTo, terraCallsIn } from "./command_lines.ts";
import { blocks, blocksIn, cases, inlineCode } from "./examples.ts";

const INCOMPLETE = /missing required argument|required option .* not specified|^Usage: /;
const RUNS_OFFLINE =
  /^(jq|terra (memory|audit|cage|config|ext|--ext|diff|undo|verify|tasks (add|list)|run .*"npm test"))( |$)/;
const NAMES_A_HOST = /:\/\/|\w\.(com|org|net|io|ai|dev)\b/;

/** Pages repeat each other, and a translation repeats its original. */
const distinct = (items, keyOf) => [...Map.groupBy(items, keyOf).values()].map(([first]) => first);

async function objectionsTo(calls) {
  using project = tempProject({}, { git: false });
  const objections = [];
  for (
    const [place, { args }] of cases(
      "command line",
      distinct(calls, ({ args }) => args.join()),
    )
  ) {
    const objection = await objectionTo(project, args);
    if (objection !== undefined) objections.push({ place, args: args.join(" "), objection });
  }
  return objections;
}

test("a wrong subcommand, flag or argument is noticed, and a right line runs nothing", async () => {
  using project = tempProject({}, { git: false });
  for (const line of ["terra tasks lits", "A=1 terra work --job 4 &", "ls | terra init now"]) {
    const [args] = terraCallsIn(line);
    expect(await objectionTo(project, args)).toMatch(/unknown|too many/);
  }
  expect([await objectionTo(project, ["init"]), project.exists(".terra")])
    .toEqual([undefined, false]);
});

test("each command line in a block is accepted", async () => {
  const calls = blocks.flatMap(({ place, ...block }) =>
    linesOf(block).flatMap(terraCallsIn).map((args) => ({ place, args }))
  );
  expect(await objectionsTo(calls)).toEqual([]);
});

test("each command in a sentence or table is accepted, but for arguments left out", async () => {
  const calls = inlineCode.flatMap(({ place, text }) =>
    terraCallsIn(text.replace(/\\\|\S+|[[\]…]/g, "").replace('"MESSAGE"', '"a message"'))
      .map((args) => ({ place, args }))
  );
  const objections = await objectionsTo(calls);
  expect(objections.filter(({ objection }) => !INCOMPLETE.test(objection))).toEqual([]);
});

/** A block's lines that need no network. In a `console` block, each has the output below it. */
function offlineStepsOf(block) {
  const steps = block.language === "console"
    ? block.text.split(/^\$ /m).slice(1).map((step) => step.split(/\n([^]*)/))
    : linesOf(block).map((line) => [line]);
  return steps.map(([line, output]) => ({ line, output }))
    .filter(({ line }) => RUNS_OFFLINE.test(line) && !NAMES_A_HOST.test(line));
}

// A guide's commands build on each other, and guides.test.ts plays them.
const sessions = blocksIn("sh", "bash", "console")
  .filter(({ place }) => !place.startsWith("docs/guides/"))
  .map((block) => ({ place: block.place, steps: offlineStepsOf(block) }))
  .filter(({ steps }) => steps.length > 0);

const withoutWords = ({ steps }) =>
  steps.map(({ line }) => line.replace(/"[^"]*"|\s*#.*/g, "")).join();

for (const [place, { steps }] of cases("offline command line", distinct(sessions, withoutWords))) {
  const has = (start) => steps.some(({ line }) => line.startsWith(start));
  const lacksJq = has("jq") && lacks("jq", Bun.which("jq"));

  test.skipIf(lacksJq)(`the offline lines of ${place} succeed, in their order`, async () => {
    using project = tempProject({
      ...CALC,
      "TODO.md": "- [ ] Fix the sum\n",
      ".gitignore": "data/\n",
    });
    project.sh("mkdir data; truncate -s 300MB data/rows");
    using model = modelFor({ "": [FIX] });
    // Most examples look at what an earlier turn did.
    if (!has("terra run")) await project.run([FIX]);
    project.sh(`mkdir ../bin; ln -s ${TERRA} ../bin/terra`);
    const env = { ...project.env, ...model.env, PATH: `${project.base}/bin:${project.env.PATH}` };
    for (const { line, output } of steps) {
      const shell = Bun.spawn(["bash", "-o", "pipefail", "-c", line], {
        cwd: project.dir,
        env,
        stderr: "pipe",
      });
      const { code, stdout, stderr } = await project.finish(shell);
      expect(code, `${line}\n${stderr}`).toBe(0);
      if (output) expect(stdout).toBe(output);
    }
  });
}
